r"""The symbols that a document defines, such as `N`, `d_k^{(n)}` or `p_\text{succ}(\eta)`, and their occurrences.

A definition is a pattern of TeX nodes, so it can have any notation. `NotationRewriter` replaces each occurrence by a
call of a plain name, which the statement checker defines in the usual way.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

from reptheory.documents.equation_layout import iter_top_level, split_nodes
from reptheory.documents.macro_expansion import SourceLocation
from reptheory.documents.math_nodes import (
    DECORATIONS,
    TEXT,
    MathNode,
    MathNodes,
    format_latex,
    make_nodes,
    walk_nodes,
)
from reptheory.errors import InputError

_UPRIGHT = frozenset({r"\mathrm", r"\operatorname"})
_BINDERS = frozenset({r"\sum", r"\prod", r"\lim"})


@dataclass(eq=False)
class SymbolDefinition:
    """`head := body`. The body is LaTeX nodes, the plain text of a directive, or None if it cannot be used."""

    head: MathNodes
    parameters: tuple[MathNode, ...]
    body: MathNodes | str | None
    location: SourceLocation
    section: int | None
    """For a definition written with a plain =, the section that it certainly holds in. Otherwise None."""
    is_tentative: bool = False
    """Whether it holds only in its section: it has undefined quantities, as E = mc^2 does, or reuses a symbol."""

    @property
    def stem(self) -> str:
        """The letter or word that the head starts with, without any accent or font."""
        letters = [node.argument or node.text for node in walk_nodes(self.head[: _get_symbol_length(self.head)])]
        return re.sub("[^A-Za-z]", "", "".join(x for x in letters if x not in DECORATIONS)) or "value"


def _get_symbol_length(nodes: Sequence[MathNode]) -> int:
    """Return how many of `nodes` form the leading letter, decorated letter or word: 0 if there is none."""
    if not nodes:
        return 0
    return 2 if nodes[0].text in DECORATIONS else int(nodes[0].is_letter or nodes[0].text == TEXT)


def _is_label(group: MathNode) -> bool:
    """Return whether the superscript `group` is part of a name, as (n) and * are, and not an exponent."""
    texts = [node.text for node in group.children]
    return bool(texts) and (texts[0] + texts[-1] == "()" or texts[0] in ("*", r"\ast", r"\prime", *_UPRIGHT))


def is_symbol(nodes: MathNodes) -> bool:
    """Return whether `nodes` are one symbol, whose scripts and arguments are letters, numbers or labels."""
    if not (index := _get_symbol_length(nodes)):
        return False
    arguments = list[MathNode]()
    if nodes[0].text in DECORATIONS:
        arguments += nodes[1].children
    while index < len(nodes):
        text = nodes[index].text
        if text == "'":
            index += 1
        elif text == "_" or (text == "^" and _is_label(nodes[index + 1])):
            arguments += [node for node in nodes[index + 1].children if node.text not in "()*"]
            index += 2
        elif text + nodes[-1].text in ("()", "[]"):
            entries = split_nodes(nodes[index + 1 : -1], {",", ";"})
            if not all(len(entry) == 1 or format_latex(entry).isdigit() for entry in entries):
                return False
            arguments += nodes[index + 1 : -1]
            break
        else:
            return False
    return not any(node.text in ("+", "-", "/", "^", r"\frac", "(") for node in arguments)


def find_parameters(head: MathNodes, body: MathNodes | str) -> tuple[MathNode, ...]:
    """Return the letters of `head` that are arguments, or subscripts that `body` uses. The others are labels."""
    if isinstance(body, str):
        words = set(re.findall("[A-Za-z]+", body))
    else:
        words = {node.text.lstrip("\\") for node in walk_nodes(body) if node.is_letter}
    parameters = list[MathNode]()
    for index, node in enumerate(head):
        if node.text in ("_", "^"):
            content = head[index + 1].children
            is_bracketed = bool(content) and content[0].text == "("
            entries = split_nodes(content[1:-1] if is_bracketed else content, {","})
            if len(entries) == 1 and all(part.is_letter and part.text in words for part in entries[0]):
                entries = [(part,) for part in entries[0]]
            parameters += [x[0] for x in entries if len(x) == 1 and (is_bracketed or x[0].text.lstrip("\\") in words)]
        elif node.text == "(" and head[-1].text == ")":
            parameters += [entry[0] for entry in split_nodes(head[index + 1 : -1], {",", ";"}) if len(entry) == 1]
    return tuple(dict.fromkeys(node for node in parameters if node.is_letter))


def _is_same_token(first: MathNode, second: MathNode) -> bool:
    return first.text == second.text or {first.text, second.text} <= _UPRIGHT


def _match_pattern(
    pattern: MathNodes, nodes: MathNodes, parameters: Collection[MathNode], arguments: dict[MathNode, MathNodes]
) -> int | None:
    """Return how many leading `nodes` match `pattern`, or None. Store each parameter's nodes in `arguments`."""
    position = 0
    for index, expected in enumerate(pattern):
        if position >= len(nodes):
            return None
        if expected in parameters:
            length = len(nodes) - position
            if index + 1 < len(pattern):
                ends = (i for i, node in iter_top_level(nodes[position:]) if i and node.text in ",;)]")
                length = 1 if pattern[index + 1] in parameters else next(ends, 0)
            value = nodes[position : position + length]
            if not value or len(split_nodes(value, {","})) > 1 or arguments.setdefault(expected, value) != value:
                return None
            position += length
            continue
        node = nodes[position]
        if not _is_same_token(expected, node) or expected.argument != node.argument:
            return None
        inner_parameters = () if index and pattern[index - 1].text in DECORATIONS else parameters
        if _match_pattern(expected.children, node.children, inner_parameters, arguments) != len(node.children):
            return None
        position += 1
    return position


def match_definition(definition: SymbolDefinition, nodes: MathNodes) -> tuple[int, list[MathNodes]] | None:
    """Return the length and the arguments of the occurrence of `definition` that `nodes` start with, if any."""
    arguments = dict[MathNode, MathNodes]()
    if not nodes or not _is_same_token(definition.head[0], nodes[0]):
        return None
    if (length := _match_pattern(definition.head, nodes, definition.parameters, arguments)) is None:
        return None
    following = nodes[length].text if length < len(nodes) else ""
    if following in ("_", "'") or (following == "^" and _is_label(nodes[length + 1])):
        return None
    return length, [arguments[parameter] for parameter in definition.parameters]


def find_bound_indices(nodes: Sequence[MathNode]) -> Iterator[MathNode]:
    r"""Yield the index of each sum, product and limit in `nodes`, such as k in \sum_{k=0}."""
    descendants = list(walk_nodes(nodes))
    for operator, script, group in zip(descendants, descendants[1:], descendants[2:], strict=False):
        if operator.text in _BINDERS and script.text == "_":
            yield from [node for node in group.children if node.is_letter][:1]


class NotationRewriter:
    """Replaces the occurrences of `definitions` by plain names, none of which is in `reserved_names`."""

    def __init__(self, definitions: Sequence[SymbolDefinition], reserved_names: Collection[str]) -> None:
        self.definitions = sorted(definitions, key=lambda x: (len(x.head), -len(x.parameters)))[::-1]
        """Longest head first, and among equals the latest definition."""
        self.reserved_names = reserved_names
        self.names: dict[SymbolDefinition, str] = {}
        """The definitions that were used, directly or not."""
        self.sources: dict[SymbolDefinition, str] = {}
        """Those definitions in the syntax of a derivation, each after the ones that it uses."""

    def rewrite(self, nodes: MathNodes, bound_letters: Collection[MathNode] = ()) -> MathNodes:
        """Return `nodes` with each defined symbol replaced, except for indices and `bound_letters`."""
        bound_letters = {*bound_letters, *find_bound_indices(nodes)}
        result, position = list[MathNode](), 0
        while position < len(nodes):
            node = nodes[position]
            for definition in self.definitions:
                is_bound = len(definition.head) == 1 and node in bound_letters
                if not is_bound and (occurrence := match_definition(definition, nodes[position:])):
                    arguments = [self.rewrite(argument, bound_letters) for argument in occurrence[1]]
                    result += self._build_call(definition, arguments)
                    position += occurrence[0]
                    break
            else:
                is_decorated = position > 0 and nodes[position - 1].text in DECORATIONS
                if node.children and not is_decorated:
                    node = replace(node, children=self.rewrite(node.children, bound_letters))
                result.append(node)
                position += 1
        return tuple(result)

    def find_display_names(self, text: str) -> dict[str, str]:
        """Return the author's name, such as d or a_0, for each generated name, unless `text` uses it otherwise."""
        used_names, display_names = set(re.findall(r"\w+", text)), dict[str, str]()
        for definition, name in self.names.items():
            scripts = walk_nodes(definition.head[_get_symbol_length(definition.head) :])
            label = "".join(
                x.text.lstrip("\\")
                for x in scripts
                if x.is_letter or x.text.isdecimal()
                if x not in definition.parameters
            )
            candidate = definition.stem + f"_{label}" * bool(label)
            is_plain = not any(
                node.text in DECORATIONS - _UPRIGHT or node.text in ("'", "*") for node in walk_nodes(definition.head)
            )
            if is_plain and candidate not in used_names:
                used_names.add(candidate)
                display_names[name] = candidate
        return display_names

    def _build_call(self, definition: SymbolDefinition, arguments: list[MathNodes]) -> list[MathNode]:
        if definition not in self.names:
            self._add_source(definition)
        if definition not in self.sources:
            raise InputError(f"{format_latex(definition.head)} is defined in terms of itself.")
        name = self.names[definition]
        call = [MathNode(name if len(name) == 1 else rf"\operatorname{{{name}}}")]
        for index, argument in enumerate(arguments):
            call += [MathNode("," if index else "("), *argument]
        return [*call, *make_nodes(")")] if arguments else call

    def _add_source(self, definition: SymbolDefinition) -> None:
        head, body = format_latex(definition.head), definition.body
        if body is None:
            raise InputError(f"The definition of {head} at {definition.location} cannot be used.")
        candidates = (f"{definition.stem}{'_def' * repeats}" for repeats in count(int(head != definition.stem)))
        name = next(x for x in candidates if x not in self.reserved_names and x not in self.names.values())
        self.names[definition] = name
        if not isinstance(body, str):
            body = format_latex(self.rewrite(body, definition.parameters)) + LATEX_MARK
        parameters = ", ".join(parameter.text.lstrip("\\") for parameter in definition.parameters)
        self.sources[definition] = f"{name}({parameters}) := {body}" if parameters else f"{name} := {body}"


LATEX_MARK = r" \nonumber"
"""A command without effect, which makes the statement parser apply TeX's rules to a text with no other backslash."""
