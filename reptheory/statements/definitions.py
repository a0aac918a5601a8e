"""The definitions `name(parameters) := body` that a user makes in a derivation."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from reptheory.parsing.syntax_tree import Node, walk_tree
from reptheory.parsing.tree_formatting import format_tree

type SymbolRole = Literal["direct", "nested", "integer", "operand"]
"""direct: the name takes the role of the enclosing position. nested: it is a divisor or a function's argument, so an
integer position around it says nothing about it. integer: it is an index, a limit, an exponent, a factorial's argument
or a binomial's lower entry. operand: it is under a dagger or in a commutator."""
type SymbolRoles = frozenset[tuple[str, SymbolRole]]


@dataclass(frozen=True)
class UserDefinition:
    """`name(parameters) := body`."""

    name: str
    parameters: tuple[str, ...]
    body: Node
    roles: SymbolRoles
    """The roles of the names in `body`, including the parameters."""

    def __str__(self) -> str:
        signature = f"({', '.join(self.parameters)})" if self.parameters else ""
        return f"{self.name}{signature} := {format_tree(self.body)}"


def find_used_definitions(trees: Iterable[Node], definitions: Mapping[str, UserDefinition]) -> list[UserDefinition]:
    """Return the definitions that `trees` refer to, directly or not, in the order of `definitions`."""
    names = {node.name for tree in trees for node in walk_tree(tree)}
    for definition in reversed(list(definitions.values())):  # a definition refers only to earlier ones
        if definition.name in names:
            names |= {node.name for node in walk_tree(definition.body)} - set(definition.parameters)
    return [definition for name, definition in definitions.items() if name in names]
