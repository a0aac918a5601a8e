"""The formulas that differ from a given one in one sign, or by 1 in one integer."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby, islice

from reptheory.documents.math_nodes import GROUP, MathNode, MathNodes, format_latex, make_nodes
from reptheory.limits import MAX_CORRECTION_CANDIDATES


def iter_edited_sides(
    left: MathNodes, right: MathNodes, integers: Collection[str] = ()
) -> Iterator[tuple[MathNodes, MathNodes]]:
    """Return the pairs with one edit in `left` or `right`. A variable is shifted only if it is in `integers`."""
    candidates = (
        sides
        for iter_edits in (_iter_sign_edits, _iter_number_edits, partial(_iter_variable_edits, integers))
        for sides in (*((left, x) for x in iter_edits(right)), *((x, right) for x in iter_edits(left)))
    )
    return (sides for sides in islice(candidates, MAX_CORRECTION_CANDIDATES) if sides[0] != sides[1])


def _iter_variable_edits(integers: Collection[str], nodes: MathNodes) -> Iterator[MathNodes]:
    """Yield `nodes` with one occurrence of a variable in `integers` changed by 1."""
    for index, node in enumerate(nodes):
        if node.is_letter and node.text in integers:
            for sign in "+-":
                yield (*nodes[:index], *make_nodes("(", node.text, sign, "1", ")"), *nodes[index + 1 :])
        for children in _iter_variable_edits(integers, node.children):
            yield (*nodes[:index], replace(node, children=children), *nodes[index + 1 :])


def _iter_sign_edits(nodes: MathNodes, *, is_side: bool = True) -> Iterator[MathNodes]:
    """Yield `nodes` with one sign reversed."""
    if is_side and nodes[0].text not in "+-":
        yield (MathNode("-"), *nodes)
    for index, node in enumerate(nodes):
        if node.text in ("+", "-"):
            yield (*nodes[:index], MathNode("+" if node.text == "-" else "-"), *nodes[index + 1 :])
        for children in _iter_sign_edits(node.children, is_side=False):
            yield (*nodes[:index], replace(node, children=children), *nodes[index + 1 :])


def _iter_number_edits(nodes: MathNodes, minimum: int = 0) -> Iterator[MathNodes]:
    """Yield `nodes` with one integer changed by 1, to at least `minimum`. No exponent is removed."""
    start = 0
    for is_number, run in groupby(nodes, lambda node: node.text.isdecimal()):
        end = start + len(list(run))
        if is_number:
            value = int(format_latex(nodes[start:end])[:100])
            for edited in (value + 1, value - 1) if value > minimum else (value + 1,):
                yield (*nodes[:start], *make_nodes(*str(edited)), *nodes[end:])
        for index, node in enumerate(nodes[start:end], start):
            is_exponent = node.text == GROUP and nodes[index - 1].text == "^" and len(node.children) == 1
            for children in _iter_number_edits(node.children, 2 if is_exponent else 0):
                yield (*nodes[:index], replace(node, children=children), *nodes[index + 1 :])
        start = end
