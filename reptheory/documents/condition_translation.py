r"""Translation of a side condition, such as `k = 0, \dots, n` or `|x| < 1`, into assumptions."""

import re
from itertools import pairwise, product

from reptheory.documents.equation_layout import find_relations, split_nodes, split_sides
from reptheory.documents.math_nodes import TEXT, MathNodes, format_latex
from reptheory.errors import InputError

_DOMAINS = {"N": ("integer {}", "{} >= 1"), "Z": ("integer {}",), "R": ("real {}",)}  # some authors' N has no 0


def translate_condition(nodes: MathNodes) -> list[str]:
    """Return the assumptions that the condition `nodes` states. Raise InputError if it has an unknown form."""
    relations, sides = [node.text for node in find_relations(nodes)], split_sides(nodes)
    variables = [format_latex(entry) for entry in split_nodes(sides[0], {","})]
    if not relations and all(node.is_letter or node.text == "," for node in nodes):  # for all x, y
        return []
    if not relations or any(node.text == TEXT for node in nodes):
        raise InputError("it is in words")
    if relations == [r"\in"] or (relations == ["="] and len(split_nodes(sides[1], {","})) > 1):
        return [template.replace("{}", name) for name in variables for template in _translate_set(sides[1])]
    return [
        comparison
        for relation, (lefts, rights) in zip(relations, pairwise(split_nodes(x, {","}) for x in sides), strict=True)
        for left, right in product(lefts, rights)
        for comparison in _translate_comparison(format_latex(left), relation, format_latex(right))
    ]


def _translate_comparison(left: str, relation: str, right: str) -> list[str]:
    if relation in ("<", r"\le") and (modulus := re.fullmatch(r"(?:\||\\lvert)([^|]*?)(?:\||\\rvert)", left)):
        return [f"-({right}) {relation} {modulus[1]} {relation} {right}"]
    return [f"{left} {relation} {right}"]


def _translate_set(nodes: MathNodes) -> tuple[str, ...]:
    """Return the assumptions, with {} for the variable, that put it in a number set, an interval or a list."""
    if domain := re.fullmatch(r"\\math(?:bb|bf)\{([NZR])\}", format_latex(nodes)):
        return _DOMAINS[domain[1]]
    brackets = nodes[0].text + nodes[-1].text if nodes else ""
    is_interval = brackets in ("[]", "[)", "(]", "()")
    content = nodes[1:-1] if is_interval or brackets == r"\{\}" else nodes
    entries = [format_latex(entry) for entry in split_nodes(content, {","})]
    if is_interval and len(entries) == 2:
        bounds = f"{{}} >{'=' * (brackets[0] == '[')} {entries[0]}", f"{{}} <{'=' * (brackets[1] == ']')} {entries[1]}"
        return tuple(bound for bound in bounds if r"\infty" not in bound)
    dots = next((index for index, entry in enumerate(entries) if re.search(r"dots|\.\.", entry) or not entry), None)
    leading = entries[:dots]
    is_consecutive = all(a.isdigit() and b == str(int(a) + 1) for a, b in pairwise(leading))
    if len(entries) < 2 or not leading or not is_consecutive:
        raise InputError("it is no interval, range of integers or number set")
    has_last = dots is None or dots < len(entries) - 1
    return ("integer {}", f"{{}} >= {entries[0]}", *[f"{{}} <= {entries[-1]}"] * has_last)
