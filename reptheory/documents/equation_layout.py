"""Division of a displayed equation into chains of relations, each with its side conditions.

A display is cut into segments at row breaks, columns, wide spaces, commas and words. A segment then continues a chain,
is a condition on the chains before it, or starts a chain.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal, NamedTuple

from reptheory.documents.macro_expansion import SourceLocation
from reptheory.documents.math_nodes import GROUP, LABEL, TEXT, MathNode, MathNodes, make_nodes, walk_nodes

ORDER_RELATIONS = frozenset([r"<", r">", r"\le", r"\ge"])
_CONDITION_RELATIONS = ORDER_RELATIONS | {r"\ne", r"\in", r"\notin", r"\to", r"\gg", r"\ll"}
_RELATIONS = _CONDITION_RELATIONS | frozenset({
    "=", ":=", "=:", r"\equiv", r"\sim", r"\simeq", r"\approx", r"\cong", r"\propto", r"\lesssim", r"\gtrsim",
    r"\subset", r"\subseteq", r"\mapsto", r"\doteq",
})  # fmt: skip
_OPERATORS = frozenset([r"+", r"-", r"\times", r"\cdot", r"\pm", r"\mp", r"/", r"\otimes", r"\oplus"])
_IMPLICATIONS = frozenset({
    r"\implies", r"\iff", r"\Rightarrow", r"\Longrightarrow", r"\Leftrightarrow", r"\Longleftrightarrow",
    r"\therefore", r"\because",
})  # fmt: skip
_OPENING = frozenset([r"(", r"[", r"\{", r"\lfloor", r"\lceil"])
_CLOSING = frozenset([r")", r"]", r"\}", r"\rfloor", r"\rceil"])
_MULTILINE = re.compile(
    r"\\begin\{(align(?:ed)?(?:at)?|split|gather(?:ed)?|multlined?|equation|eqnarray|array|subequations)\*?\}"
)
_CASES = re.compile(r"\\begin\{[dr]*cases\*?\}")
_CONDITION_WORDS = re.compile(r"[(,]?\s*(?:for|if|when|whenever|provided|where|with)(?: (?:all|any|every|each|that))?")
_JUSTIFICATION = re.compile(r"\(?(?:by|since|because|using)\b", re.IGNORECASE)
_RESTRICTION_WORDS = re.compile(r"\b(?:for|if|when|unless|mod|even|odd|prime|otherwise|else|or|at|order)\b")
_FORMULA_COMMANDS = frozenset([r"\sum", r"\prod", r"\int", r"\binom", r"\choose", r"\lim", r"!", r"\dagger"])
type _Separator = Literal["row", "space", "comma", "keyword", "word"]


class Relation(NamedTuple):
    """A relation symbol, with its location and the label of its row."""

    text: str
    location: SourceLocation
    label: str | None = None


@dataclass
class Chain:
    """`sides` with one of `relations` between neighbours. The first side is empty if it continues another display."""

    sides: list[MathNodes]
    relations: list[Relation]
    location: SourceLocation
    label: str | None = None
    conditions: list[MathNodes] = field(default_factory=list)
    """The formulas and words that restrict the chain."""


@dataclass
class _Segment:
    separator: _Separator
    row: int
    column: int
    follows_alignment: bool = False
    nodes: list[MathNode] = field(default_factory=list)


def iter_top_level(nodes: Sequence[MathNode]) -> Iterator[tuple[int, MathNode]]:
    """Yield the index and the node of each of `nodes` that is outside all brackets."""
    depth = 0
    for index, node in enumerate(nodes):
        if not depth:
            yield index, node
        depth = max(depth + (node.text in _OPENING) - (node.text in _CLOSING), 0)


def split_nodes(nodes: Sequence[MathNode], separators: frozenset[str] | set[str]) -> list[MathNodes]:
    """Return the parts of `nodes` between the `separators` that are outside all brackets."""
    indices = [index for index, node in iter_top_level(nodes) if node.text in separators]
    return [tuple(nodes[start + 1 : end]) for start, end in pairwise([-1, *indices, len(nodes)])]


def find_relations(nodes: Sequence[MathNode]) -> list[MathNode]:
    """Return the relation symbols of `nodes` that are outside all brackets."""
    return [node for _, node in iter_top_level(nodes) if node.text in _RELATIONS]


def split_sides(nodes: Sequence[MathNode]) -> list[MathNodes]:
    """Return the expressions between the relations of `nodes`."""
    return [_strip_punctuation(side) for side in split_nodes(nodes, _RELATIONS)]


def _strip_punctuation(nodes: Sequence[MathNode]) -> MathNodes:
    result = list(nodes)
    while result and (result[-1].text in (",", ".", ";", r"\,", r"\quad") or result[-1] == MathNode(GROUP)):
        result.pop()
    while result and result[0].text in (r"\,", r"\quad", ","):
        del result[0]
    if len(result) > 1 and result[0] == MathNode(GROUP) and result[1].text not in ("_", "^"):
        del result[0]
    return tuple(result)


def _drop_column_specification(environment: str, nodes: MathNodes) -> MathNodes:
    if nodes and nodes[0].text == "[" and len(nodes) > 2 and nodes[1].text in "tbc" and nodes[2].text == "]":
        nodes = nodes[3:]
    return nodes[1:] if re.search(r"at\b|(?<!eqn)array|IEEE|empheq", environment) else nodes


def _flatten(nodes: MathNodes) -> list[MathNode]:
    """Inline the environments that only break lines, join := and =:, and read a brace before an array as cases."""
    result = list[MathNode]()
    for node in nodes:
        previous = result[-1].text if result else ""
        if multiline := _MULTILINE.fullmatch(node.text):
            children = _drop_column_specification(multiline[1], node.children)
            if previous == r"\{":
                result[-1] = replace(node, text=r"\begin{cases}", children=children)
            elif multiline[1] == "array" and previous:
                result.append(node)
            else:
                result += _flatten(children)
        elif _CASES.fullmatch(node.text) and not result:  # a system of equations
            result += _flatten(node.children)
        elif (
            node.text == GROUP
            and len(node.children) == 1
            and node.children[0].text in _RELATIONS
            and previous not in ("_", "^")
        ):
            result.append(node.children[0])
        elif previous + node.text in (":=", "=:"):
            result[-1] = replace(result[-1], text=previous + node.text)
        elif (previous, node.text) == (r"\not", "="):
            result[-1] = replace(node, text=r"\ne")
        else:
            result.append(node)
    return result


def _is_inside_ket(nodes: Sequence[MathNode], index: int) -> bool:
    """Return whether the node at `index` is followed by a closing angle bracket that was opened before it."""
    delimiters = (r"\rangle", r"\langle", "|", r"\lvert", r"\rvert", "\\\\")
    following = next((node.text for node in nodes[index:] if node.text in delimiters), "")
    return following == r"\rangle"


def _split_segments(nodes: Sequence[MathNode]) -> tuple[list[_Segment], dict[int, str]]:
    """Return the non-empty segments of `nodes`, and the label of each row that has one."""
    segments, labels = [_Segment("row", 0, 0)], dict[int, str]()
    top_level = {index for index, _ in iter_top_level(nodes)}
    row = alignment_count = 0

    def start_segment(separator: _Separator) -> None:
        current = segments[-1]
        if _strip_punctuation(current.nodes):
            segments.append(_Segment(separator, row, alignment_count // 2))
        elif separator in ("keyword", "word") or (separator == "row" and current.separator != "keyword"):
            segments[-1] = _Segment(separator, row, alignment_count // 2)
        else:
            current.row, current.column = row, alignment_count // 2

    for index, node in enumerate(nodes):
        is_top_level, current = index in top_level, segments[-1]
        if node.text == LABEL:
            labels[row] = node.argument
        elif node.text == "\\\\":
            row, alignment_count = row + 1, 0
            if is_top_level:
                start_segment("row")
        elif node.text == "&":
            if not current.nodes or current.nodes[-1].text not in _RELATIONS:  # else it is the second & of &=&
                alignment_count += 1
                current.follows_alignment |= not current.nodes
                if is_top_level and alignment_count % 2 == 0:
                    start_segment("space")
        elif node.text == r"\quad":
            if is_top_level:
                start_segment("space")
        elif not is_top_level or _is_inside_ket(nodes, index):
            current.nodes.append(node)
        elif node.text in (",", ";"):
            start_segment("comma")
        elif node.text in _IMPLICATIONS:
            start_segment("word")
        elif node.text == TEXT and _JUSTIFICATION.match(node.argument):
            start_segment("space")
            segments[-1].nodes.append(node)
        elif node.text == r"\forall" or (node.text == TEXT and _CONDITION_WORDS.fullmatch(node.argument)):
            start_segment("keyword")
        elif node.text == TEXT and node.argument.strip(", ") in ("and", "so", "hence", "thus", "then", "i.e.", "", "."):
            start_segment("space" if "and" in node.argument else "word")
        else:
            current.nodes.append(node)
    for segment in segments:
        segment.nodes = list(_strip_punctuation(segment.nodes))
    return [segment for segment in segments if segment.nodes], labels


def _join_lists(segments: list[_Segment]) -> list[_Segment]:
    r"""Undo the cuts at the commas of lists, as in `x, y \ge 0` and `k = 0, 1, \dots, n`."""
    result, index = list[_Segment](), 0
    while index < len(segments):
        segment, end = segments[index], index
        while len(segments[end].nodes) == 1 and segments[end].nodes[0].is_letter and end + 1 < len(segments):
            if segments[end + 1].separator != "comma":
                break
            end += 1
        is_list_start = not (segment.separator == "comma" and result and "dots" in result[-1].nodes[-1].text)
        if end > index and is_list_start and find_relations(segments[end].nodes):
            for following in segments[index + 1 : end + 1]:
                segment.nodes += [MathNode(","), *following.nodes]
            index = end
        if segment.separator == "comma" and result and not (find_relations(segment.nodes) or _is_remark(segment)):
            result[-1].nodes += [MathNode(","), *segment.nodes]
        else:
            result.append(segment)
        index += 1
    return result


def _strip_parentheses(nodes: Sequence[MathNode]) -> MathNodes:
    is_enclosed = nodes[0].text == "(" and nodes[-1].text == ")" and len(list(iter_top_level(nodes))) == 1
    return tuple(nodes[1:-1] if is_enclosed else nodes)


def _is_remark(segment: _Segment) -> bool:
    """Return whether `segment` is words, or a parenthesis with a relation."""
    content = _strip_parentheses(segment.nodes)
    if len(content) < len(segment.nodes) and find_relations(content):
        return True
    return any(node.text == TEXT for node in content[:1]) and not (
        find_relations(content) and " " not in content[0].argument
    )


def _is_condition(segment: _Segment, statement: Sequence[MathNode]) -> bool:
    """Return whether `segment`, which no keyword introduces, restricts a variable of `statement`."""
    relations = {node.text for node in find_relations(segment.nodes)}
    nodes = list(walk_nodes(segment.nodes))
    if not relations or any(node.text in _FORMULA_COMMANDS for node in nodes):
        return False
    letters = {node.text for node in walk_nodes(statement) if node.is_letter}
    sides = split_sides(segment.nodes)
    if relations == {"="}:
        is_list = any(node.text == "," for node in sides[-1])
        is_size = segment.nodes[0].text in "mnk" and segment.separator != "row"
        return len(sides[0]) == 1 and sides[0][0].text in letters and (is_list or is_size)
    return relations <= _CONDITION_RELATIONS and any(
        {node.text for node in side if node.is_letter} & letters
        and all(node.is_letter or node.text in r"0123456789,+-|\lvert\rvert" for node in side)
        for side in sides
    )


def _is_continuation(segment: _Segment, previous: Sequence[MathNode], environment: str) -> bool:
    """Return whether `segment` continues the formula that so far consists of `previous`."""
    first = segment.nodes[0].text
    if first in _RELATIONS or previous[-1].text in _RELATIONS | _OPERATORS:
        return True
    if segment.separator in ("keyword", "word") or _is_remark(segment):
        return False
    if not find_relations(segment.nodes):
        return True
    if not find_relations(previous):
        return segment.separator != "space" or previous[-1].text not in (TEXT, ":", ")")
    return first in _OPERATORS and (first != "-" or segment.follows_alignment or environment == "multline")


@dataclass
class _Formula:
    nodes: list[MathNode]
    column: int
    rows: list[int]
    """The row of each node."""
    conditions: list[MathNodes] = field(default_factory=list)


def _assemble_formulas(segments: list[_Segment], environment: str) -> list[_Formula]:
    formulas, targets = list[_Formula](), list[_Formula]()
    is_after_condition = False
    for segment in segments:
        formula = next((x for x in reversed(formulas) if x.column == segment.column), None)
        if formula is None or (segment.separator != "row" and segment.nodes[0].text not in _RELATIONS):
            formula = formulas[-1] if formulas else None
        is_definition = segment.separator == "keyword" and _is_local_definition(segment)
        if formula and _is_continuation(segment, formula.nodes, environment):
            if (
                segment.separator == "row"
                and formula.nodes[-1] == segment.nodes[0]
                and segment.nodes[0].text in _RELATIONS | _OPERATORS
            ):
                del formula.nodes[-1], formula.rows[-1]  # a symbol that is repeated after the line break
            formula.nodes += segment.nodes
            formula.rows += [segment.row] * len(segment.nodes)
            is_after_condition = False
        elif (
            formula
            and not is_definition
            and (segment.separator == "keyword" or _is_remark(segment) or _is_condition(segment, formula.nodes))
            and segment.separator != "word"
        ):
            if not is_after_condition:
                targets = [x for x in formulas if x.rows[-1] == segment.row and not x.conditions]
                targets = targets or [x for x in formulas if not x.conditions] or [formula]
            for target in targets:
                target.conditions += _split_remark(_strip_parentheses(segment.nodes))
            is_after_condition = True
        else:
            new_formula = _Formula(segment.nodes, segment.column, [segment.row] * len(segment.nodes))
            formulas.insert(0 if is_definition else len(formulas), new_formula)
            is_after_condition = False
    return formulas


def _is_local_definition(segment: _Segment) -> bool:
    """Return whether `segment`, which follows a keyword such as `where`, defines a symbol and is no condition."""
    relations = [node.text for node in find_relations(segment.nodes)]
    sides = split_sides(segment.nodes)
    is_formula = any(node.is_letter for node in walk_nodes(sides[-1])) and len(split_nodes(sides[-1], {","})) == 1
    is_symbol = len(split_nodes(sides[0], _OPERATORS)) == 1 and segment.nodes[0].text not in "mnk"
    return relations in ([":="], [r"\equiv"]) or (relations == ["="] and is_formula and is_symbol)


def _split_remark(nodes: MathNodes) -> list[MathNodes]:
    """Return the conditions in `nodes`. Words alone are a justification, unless they may restrict the statement."""
    if nodes and _JUSTIFICATION.match(nodes[0].argument):
        return []
    if all(node.text == TEXT or not node.is_letter for node in nodes) and not find_relations(nodes):
        return [nodes] if any(_RESTRICTION_WORDS.search(node.argument) for node in nodes) else []
    return [tuple(segment.nodes) for segment in _join_lists(_split_segments(nodes)[0])]


def _expand_cases(chain: Chain) -> Iterator[Chain]:
    """Yield `chain`, or if its last side is a cases environment, the steps before it and a chain for each case."""
    if not chain.relations or len(chain.sides[-1]) != 1 or not _CASES.fullmatch(chain.sides[-1][0].text):
        yield chain
        return
    if len(chain.relations) > 1:
        yield replace(chain, sides=chain.sides[:-1], relations=chain.relations[:-1])
    negations = list[MathNodes]()
    for row in filter(None, split_nodes(chain.sides[-1][0].children, {"\\\\"})):
        value, *cells = split_nodes(row, {"&"})
        if not cells:
            value, *cells = split_nodes(row, {r"\quad"})
        condition = _strip_punctuation([node for cell in cells for node in cell])
        if any(re.search("otherwise|else", node.argument) for node in condition):
            conditions = list(negations)
        else:
            conditions = (condition and _split_remark(condition)) or [(MathNode(TEXT, argument="in this case"),)]
            negations.append(_negate_conditions(conditions))
        relation = chain.relations[-1]._replace(location=row[0].location)
        sides = [chain.sides[-2], _strip_punctuation(value)]
        yield replace(chain, sides=sides, relations=[relation], conditions=[CASE_MARK, *chain.conditions, *conditions])


CASE_MARK = make_nodes(r"\begin{cases}")
"""The first condition of a chain that is one branch of a cases environment."""
_NEGATED_RELATIONS = {"=": r"\ne", r"\ne": "=", "<": r"\ge", r"\ge": "<", ">": r"\le", r"\le": ">"}


def _negate_conditions(conditions: list[MathNodes]) -> MathNodes:
    """Return the negation of one comparison. That of anything else is a condition in words."""
    relations = [node.text for condition in conditions for node in find_relations(condition)]
    is_list = any(node.text == "," for node in conditions[0])
    if len(conditions) > 1 or len(relations) > 1 or is_list or not set(relations) & _NEGATED_RELATIONS.keys():
        return (MathNode(TEXT, argument="otherwise"),)
    left, right = split_sides(conditions[0])
    return (*left, MathNode(_NEGATED_RELATIONS[relations[0]]), *right)


def split_chains(nodes: MathNodes, environment: str = "equation") -> list[Chain]:
    """Return the chains of the display `nodes` in `environment`, such as "align", with local definitions first."""
    segments, labels = _split_segments(_flatten(_drop_column_specification(environment, nodes)))
    has_one_number = environment in ("equation", "multline", "dmath") and len(labels) == 1

    def find_label(first_row: int, formula: _Formula) -> str | None:
        """Return the first label from `first_row` to the end of `formula`, or else the last one before it."""
        rows = [*range(first_row, formula.rows[-1] + 1), *range(first_row, formula.rows[0] - 1, -1)]
        return next((labels[row] for row in (labels if has_one_number else rows) if row in labels), None)

    chains = list[Chain]()
    for formula in _assemble_formulas(_join_lists(segments), environment):
        relations = [
            Relation(node.text, node.location, find_label(formula.rows[index], formula))
            for index, node in iter_top_level(formula.nodes)
            if node.text in _RELATIONS
        ]
        label = find_label(formula.rows[0], formula)
        chain = Chain(split_sides(formula.nodes), relations, formula.nodes[0].location, label, formula.conditions)
        chains += _expand_cases(chain)
    return chains
