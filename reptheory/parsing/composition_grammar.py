r"""The grammar of a sum over all occupations, as in \sum_{s_1 + \cdots + s_m = n} \prod_{i=1}^m f(s_i)."""

from collections.abc import Iterator

from flint import fmpq

from reptheory.parsing.function_table import FunctionEntry
from reptheory.parsing.summation_grammar import ELLIPSIS_TOKENS, SummationParser
from reptheory.parsing.syntax_tree import (
    COMPOSITION_SUM,
    ELLIPSIS,
    Node,
    has_free_name,
    join_trees,
    make_call_node,
    walk_tree,
)

_ONE = Node("number", number=fmpq(1))


class CompositionParser(SummationParser):
    """The grammar of statements with sums over the m-tuples of integers >= 0 that add up to n."""

    def parse_big_operator(self, *, is_divisor: bool = False) -> list[Node]:
        subscript = [self.peek(i) for i in range(1, self.find_closing(2))]
        texts = [token.text for token in subscript]
        if not (self.is_at(r"\sum") and texts[:2] == ["_", "{"] and "=" in texts and {*ELLIPSIS_TOKENS} & {*texts}):
            return super().parse_big_operator(is_divisor=is_divisor)
        operator, name, outer_functions = self.advance(), texts[2], self.functions
        self.functions = {**outer_functions, f"{name}_": FunctionEntry(f"{name}_")}
        with self.track_depth():
            self.expect("_")
            self.expect("{")
            sides, relations, *_ = self.parse_chain()
            self.expect("}")
            term = join_trees("multiply", self.parse_factors(is_divisor=is_divisor))
        self.functions = outer_functions
        reader = _CompositionReader(name, self.make_index_name("s") if has_free_name(term, name) else name)
        if relations != ["=="] or sides[0].kind != "add" or not reader.read_part_count(sides[0].children):
            self.raise_error(rf"the range of this sum must look like {name}_1 + \cdots + {name}_m = n", operator)
        if (factors := reader.split_term(term)) is None:
            self.raise_error(rf"the term must be a product of one factor for each {name}_i, of one form", operator)
        constants, part_factors = factors
        children = (join_trees("multiply", part_factors or [_ONE]), reader.index, reader.part_count, sides[1])
        return [*constants, Node("range", COMPOSITION_SUM, children)]


class _CompositionReader:
    """Writes a term in the parts `name`_1, ..., `name`_m as constants times the product of one factor f(`index`)."""

    def __init__(self, name: str, index: str) -> None:
        self.name, self.index, self.part_count = name, Node("name", index), _ONE

    def read_part_count(self, parts: tuple[Node, ...]) -> bool:
        """Set `part_count` from the last of `parts`, and return whether they are s_1, ..., s_m."""
        if parts[-1][:2] != ("call", f"{self.name}_"):
            return False
        self.part_count = parts[-1].children[0]
        return self._read_ellipsis(parts) == self.index

    def split_term(self, term: Node) -> tuple[list[Node], list[Node]] | None:
        """Return the factors of `term` without a part, and the factors of f; or None if it has another form."""
        constants, part_factors = [], []
        for factor, is_divisor in _iter_factors(term):
            if self._has_part(factor):
                if (part_factor := self._read_product(factor)) is None:
                    return None
                part_factors.append(Node("inverse", "", (part_factor,)) if is_divisor else part_factor)
            else:
                constants.append(Node("multiply", "", (_ONE, Node("inverse", "", (factor,)))) if is_divisor else factor)
        return constants, [_ONE, *part_factors] if part_factors and part_factors[0].kind == "inverse" else part_factors

    def _read_product(self, tree: Node) -> Node | None:
        if tree[:2] == ("range", "Product") and tree.children[2:] == (_ONE, self.part_count):
            factor = self._rename_part(tree.children[0], tree.children[1])
            return None if self._has_part(factor) or has_free_name(factor, tree.children[1].name) else factor
        return self._read_ellipsis(tree.children) if tree.kind == "multiply" else None

    def _read_ellipsis(self, items: tuple[Node, ...]) -> Node | None:
        """Return f if `items` are f(s_1), any further f(s_2) and so on, an ellipsis, and f(s_m)."""
        if len(items) < 3 or items[-2] != ELLIPSIS:
            return None
        forms = {self._rename_part(x, Node("number", number=fmpq(i))) for i, x in enumerate(items[:-2], 1)}
        form = self._rename_part(items[-1], self.part_count)
        return form if forms == {form} and not self._has_part(form) else None

    def _rename_part(self, tree: Node, subscript: Node) -> Node:
        if tree == make_call_node(f"{self.name}_", subscript):
            return self.index
        return tree._replace(children=tuple(self._rename_part(child, subscript) for child in tree.children))

    def _has_part(self, tree: Node) -> bool:
        return any(node[:2] == ("call", f"{self.name}_") for node in walk_tree(tree))


def _iter_factors(tree: Node, is_divisor: bool = False) -> Iterator[tuple[Node, bool]]:
    """Yield each factor of `tree`, and whether it divides. A product with an ellipsis is one factor."""
    if tree.kind == "inverse" and not is_divisor:
        yield from _iter_factors(tree.children[0], True)
    elif tree.kind == "multiply" and ELLIPSIS not in tree.children:
        yield from (factor for child in tree.children for factor in _iter_factors(child, is_divisor))
    else:
        yield tree, is_divisor
