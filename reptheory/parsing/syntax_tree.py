"""The syntax tree of all mathematical input: numbers, sizes, states, observables, integrands and statements."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Literal, NamedTuple

from flint import fmpq

from reptheory.errors import validate_size
from reptheory.limits import MAX_EXPANDED_NOTATION_NODES
from reptheory.model.sector import Occupations

type NodeKind = Literal[
    "number", "name", "parameter", "text", "call", "repeat", "add", "multiply", "negative", "inverse", "power", "range",
    "ket", "bra", "tensor", "list",
]  # fmt: skip

INFINITY_NAMES = ("oo", "Infinity", "inf")
SIGNED_RANGES = {"SignedSum": "Sum", "SignedProduct": "Product"}
"""The names of ranges with SymPy's convention: from a to b < a is the inverse of the range from b + 1 to a - 1."""


class Node(NamedTuple):
    """A node of a syntax tree. `kind` determines which fields are used.

    number: `number`. name, text: `name`, as written. parameter: `name`, as declared.
    add, multiply, tensor, list: any number of children. negative, inverse: one. power: two.
    call: a function's `name` and its arguments. A name that ends in _ takes an index: n_0 is a call of "n_".
    repeat: f^j(x), with j before the arguments.
    range: `name` is Sum or Product, and the children are the term, the index and the two limits. A statement also
    has Integral, with the same children, and Limit, whose only limit is oo.
    `number` is 1 if the range was written with an ellipsis, so has at least one term.
    ket, bra: `occupations`, or one child per mode if they have symbols.
    """

    kind: NodeKind
    name: str = ""
    children: tuple[Node, ...] = ()
    number: fmpq | None = None
    occupations: Occupations = ()


ELLIPSIS, INFINITY = Node("text", "..."), Node("name", "oo")
"""The dots between the terms of a sum or product, and the limit of an infinite range."""


COMPOSITION_SUM = "CompositionSum"
"""The name of the range with the children f(s), s, m and n: f(s_1) ... f(s_m), summed over s_1 + ... + s_m = n."""

STRICT_LIMIT = "strict"
"""The name of the `add` node n - 1 that stands for the limit in k < n. It is that limit only if n is an integer."""


def make_call_node(name: str, *arguments: Node) -> Node:
    """Return the node that applies the function `name` to `arguments`."""
    return Node("call", name, arguments)


def walk_tree(tree: Node) -> Iterator[Node]:
    """Yield every node of `tree` in preorder."""
    yield tree
    for child in tree.children:
        yield from walk_tree(child)


def validate_expanded_size(tree: Node) -> Node:
    """Return `tree` if it is small enough. Notation that repeats its operand can double the size at each level."""
    node_count = sum(1 for _ in islice(walk_tree(tree), MAX_EXPANDED_NOTATION_NODES + 1))
    validate_size(node_count, MAX_EXPANDED_NOTATION_NODES, "The size of the expanded notation", "Nest it less deeply.")
    return tree


def map_children(tree: Node, transform: Callable[[Node], Node]) -> Node:
    """Return `tree` with `transform` applied to each of its children."""
    return tree._replace(children=tuple(map(transform, tree.children))) if tree.children else tree


def has_free_name(tree: Node, name: str) -> bool:
    """Return whether `name` occurs in `tree` outside the ranges that bind it."""
    if tree.kind == "text":
        return name in re.findall("[A-Za-z]+", tree.name)
    if tree.kind in ("name", "parameter"):
        return tree.name == name
    is_bound = tree.kind == "range" and tree.children[1].name == name
    return any(has_free_name(child, name) for child in tree.children[2 if is_bound else 0 :])


def join_trees(kind: NodeKind, parts: list[Node]) -> Node:
    """Return the node of `kind` with the children `parts`, or the only part."""
    return parts[0] if len(parts) == 1 else Node(kind, "", tuple(parts))


def make_quotient(numerator: Node, denominator: Node) -> Node:
    """Return the tree of `numerator` / `denominator`."""
    return Node("multiply", "", (numerator, Node("inverse", "", (denominator,))))
