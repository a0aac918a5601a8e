"""Splitting of a document's expanded tokens into displayed equations, directives and the formulas in its prose."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from reptheory.documents.macro_expansion import DIRECTIVE, MISSING_FILE, ExpandedToken, MacroExpander, SourceLocation
from reptheory.documents.math_nodes import MathNodes, build_math_nodes

_DISPLAY_START = re.compile(
    r"\\begin\{((?:equation|displaymath|align|alignat|flalign|gather|multline|eqnarray|IEEEeqnarray|dmath|empheq)\*?)\}"
)
_SECTION_START = re.compile(r"\\(?:chapter|(?:sub)*section|item|begin\{(?:example|exercise|problem|prob)\*?\})")
_BREAKS = (r"\par", r"\end{document}")


@dataclass
class Display:
    """A displayed equation in `environment`. `section` counts the headings, items and examples before it."""

    environment: str
    nodes: MathNodes
    location: SourceLocation
    section: int
    preceding_formulas: list[MathNodes]
    """The inline formulas since the previous display."""
    follows_display: bool
    """Whether no prose separates it from the previous display."""
    following_formulas: list[MathNodes] = field(default_factory=list)
    """The inline formulas up to the end of the paragraph."""


class Directive(NamedTuple):
    """A comment `% reptheory: text`. If `text` has :=, `head` is the notation before it with its macros expanded."""

    text: str
    head: MathNodes
    location: SourceLocation


class MissingFile(NamedTuple):
    r"""An `\input` whose file does not exist."""

    name: str
    location: SourceLocation


@dataclass
class DocumentStructure:
    """The `items` of a document in their order, and its `prose` without any mathematics."""

    items: list[Display | Directive | MissingFile]
    prose: str


def parse_document(path: Path, text: str) -> DocumentStructure:
    """Return the structure of the LaTeX `text`, which is the content of the file at `path`."""
    tokens = MacroExpander(path, text).iter_expanded_tokens()
    items, prose = list[Display | Directive | MissingFile](), list[str]()
    inline_formulas, paragraph_formulas, section = list[MathNodes](), list[MathNodes](), 0
    prose_start = 0

    def read_math(*closings: str) -> list[ExpandedToken]:
        """Read up to one of `closings` outside braces, or to the end of the paragraph if it is never closed."""
        result, depth = list[ExpandedToken](), 0
        for token in tokens:
            if token.text in _BREAKS or (token.text in closings and (depth <= 0 or token.text != "$")):
                if token.text == r"\par" and closings[0].startswith(r"\end"):
                    continue
                break
            if token.text == DIRECTIVE:
                items.append(_read_directive(token, tokens))
            else:
                depth += (token.text == "{") - (token.text == "}")
                result.append(token)
        return result

    for token in tokens:
        environment, content = "", None
        if start := _DISPLAY_START.fullmatch(token.text):
            environment, content = start[1].rstrip("*"), read_math(rf"\end{{{start[1]}}}")
        elif token.text == r"\[":
            environment, content = "equation", read_math(r"\]")
        elif token.text in ("$", r"\("):
            content = read_math("$" if token.text == "$" else r"\)")
            if not content and token.text == "$":
                environment, content = "equation", read_math("$")
                next(tokens, None)
        elif token.text == DIRECTIVE:
            items.append(_read_directive(token, tokens))
        elif token.text == MISSING_FILE:
            items.append(MissingFile(token.argument, token.location))
        elif token.text == r"\end{document}" and token.location.file == str(path):
            break
        elif token.text == r"\par":
            paragraph_formulas = []
        elif _SECTION_START.fullmatch(token.text):
            section += 1
        else:
            prose.append(token.text)
        if content is not None and environment:
            follows_display = bool(items) and not inline_formulas and not "".join(prose[prose_start:]).strip()
            display = Display(
                environment, build_math_nodes(content), token.location, section, inline_formulas, follows_display
            )
            items.append(display)
            prose_start = len(prose)
            inline_formulas, paragraph_formulas = [], display.following_formulas
        elif content:
            inline_formulas.append(build_math_nodes(content))
            paragraph_formulas.append(inline_formulas[-1])
    return DocumentStructure(items, "".join(prose))


def _read_directive(token: ExpandedToken, tokens: Iterator[ExpandedToken]) -> Directive:
    """Return the directive that `token` starts, and consume the group with its head from `tokens`."""
    head, depth = list[ExpandedToken](), 0
    for part in tokens:
        head.append(part)
        depth += (part.text == "{") - (part.text == "}")
        if depth <= 0:
            break
    return Directive(token.argument, build_math_nodes(head[1:-1]), token.location)
