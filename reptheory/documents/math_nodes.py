r"""A tree of TeX tokens in one canonical form, so that `d^{(n)}_k` and `d_{k}^{\left(n\right)}` are equal.

The tree has TeX's groups and no mathematical meaning. Every argument and script is a group, a subscript precedes a
superscript, and sizes and styles are dropped.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from reptheory.documents.macro_expansion import ExpandedToken, SourceLocation
from reptheory.limits import MAX_NESTING_DEPTH

GROUP, TEXT, LABEL = "{", r"\text", r"\label"
_FONTS = r"\mathrm \mathbf \mathit \mathsf \mathcal \mathbb \mathbbm \mathds \mathfrak \mathscr \boldsymbol \bm"
_ACCENTS = r"\hat \widehat \tilde \widetilde \bar \overline \underline \vec \dot \ddot \check \breve"
DECORATIONS = frozenset([*_FONTS.split(), *_ACCENTS.split(), r"\operatorname"])
"""Commands that form one symbol with their argument."""
_ARGUMENT_COUNTS = dict.fromkeys([*DECORATIONS, "_", "^", r"\sqrt", r"\pmod"], 1) | {r"\frac": 2, r"\binom": 2}
_TEXT_COMMANDS = frozenset({
    r"\text", r"\textrm", r"\textit", r"\textbf", r"\textup", r"\textnormal", r"\textsf", r"\mbox", r"\hbox",
    r"\emph",
})  # fmt: skip
_FONT_SWITCHES = {r"\rm": r"\mathrm", r"\bf": r"\mathbf", r"\cal": r"\mathcal", r"\it": r"\mathit", r"\sf": r"\mathsf"}
_SIZE = re.compile(r"\\(?:left|right|middle|[Bb]igg?[lrm]?)")
_IGNORED = re.compile(
    r"\s|\\(?:(?:display|text|script)style|(?:no)?limits|nonumber|notag|relax|allowbreak|displaybreak|qedhere|protect"
    r"|xspace|hline|par|(?:math)?strut|small|[Ll]arge|LARGE|[Hh]uge|normalsize|footnotesize|!)"
)
_SYNONYMS = {
    synonym: names.split()[0]
    for names in (
        r"\le \leq \leqslant ≤",
        r"\ge \geq \geqslant ≥",
        r"\ne \neq ≠",
        r"< \lt",
        r"> \gt",
        r"\to \rightarrow \longrightarrow",
        r"\frac \dfrac \tfrac \cfrac",
        r"\binom \dbinom \tbinom",
        r"\dagger \dag",
        r"| \vert",
        r"\| \Vert",
        r"\\ \cr \newline",
        r"\, \: \; \thinspace \enspace ~",
        r"\quad \qquad \hfill",
    )
    for synonym in names.split()
} | {"\\ ": r"\,"}
_WORD = re.compile("[A-Za-z]{4,}|[A-Z][a-z]{2}|sin|cos|tan|log|exp|ln|[Tt]r|max|min|mod|det|gcd|lim|d[a-z]")
_NO_LOCATION = SourceLocation("", 0)


@dataclass(frozen=True)
class MathNode:
    r"""A character, a command, a GROUP or a `\begin{...}` environment. TEXT and LABEL nodes have an `argument`."""

    text: str
    children: MathNodes = ()
    argument: str = ""
    location: SourceLocation = field(default=_NO_LOCATION, compare=False)

    @property
    def is_letter(self) -> bool:
        """Whether the node is a Latin or Greek letter."""
        return bool(_LETTER.fullmatch(self.text))


type MathNodes = tuple[MathNode, ...]
_LETTER = re.compile(
    r"[^\W\d_]|\\(?:ell|(?:var)?(?i:alpha|beta|gamma|delta|epsilon|zeta|eta|theta|iota|kappa|lambda|mu|nu|xi|pi|rho"
    r"|sigma|tau|upsilon|phi|chi|psi|omega))"
)


def make_nodes(*texts: str) -> MathNodes:
    """Return a node without children for each of `texts`."""
    return tuple(map(MathNode, texts))


def walk_nodes(nodes: Sequence[MathNode]) -> Iterator[MathNode]:
    """Yield `nodes` and all their descendants in source order."""
    for node in nodes:
        yield node
        yield from walk_nodes(node.children)


def build_math_nodes(tokens: Sequence[ExpandedToken]) -> MathNodes:
    """Return the canonical tree of `tokens`. Unbalanced braces stay as tokens, which the parser rejects."""
    stack: list[tuple[ExpandedToken, list[MathNode]]] = [(ExpandedToken("", _NO_LOCATION), [])]
    for token in tokens:
        opening, nodes = stack[-1]
        if token.text == GROUP or token.text.startswith(r"\begin{"):
            if len(stack) > MAX_NESTING_DEPTH:
                return (MathNode(TEXT, argument="nested too deeply", location=token.location),)
            stack.append((token, []))
        elif len(stack) > 1 and token.text == opening.text.replace(GROUP, "}", opening.text == GROUP).replace(
            r"\begin", r"\end"
        ):
            stack.pop()
            stack[-1][1].append(MathNode(opening.text, tuple(nodes), location=opening.location))
        else:
            nodes.append(MathNode(token.text, location=token.location))
    nodes = stack[0][1]
    for opening, unclosed_nodes in stack[1:]:
        nodes += [MathNode(r"\bgroup", location=opening.location), *unclosed_nodes]
    return _normalize_nodes(nodes)


def _normalize_nodes(nodes: Sequence[MathNode]) -> MathNodes:
    remaining, result = list(reversed(nodes)), list[MathNode]()
    while remaining:
        result += _read_item(remaining)
        if [node.text for node in result[-4::2]] == ["^", "_"] and len(result) >= 4:
            result[-4:] = [*result[-2:], *result[-4:-2]]
    return tuple(result)


def _accept(remaining: list[MathNode], text: str) -> bool:
    while remaining and remaining[-1].text.isspace():
        remaining.pop()
    return bool(remaining) and remaining[-1].text == text and bool(remaining.pop())


def _read_argument(remaining: list[MathNode]) -> MathNode:
    item: MathNodes = ()
    while remaining and not item:
        if remaining[-1].text in ("_", "^"):
            break
        item = _read_item(remaining)
    content = item[0].children if len(item) == 1 and item[0].text == GROUP else item
    if len(content) == 1 and content[0].text == TEXT and content[0].argument.isalpha():  # a label such as p_\text{ok}
        content = MathNode(r"\mathrm"), MathNode(GROUP, make_nodes(*content[0].argument))
    return MathNode(GROUP, content)


def _read_raw_argument(remaining: list[MathNode]) -> MathNodes:
    _accept(remaining, "*")
    node = remaining.pop() if remaining else MathNode(GROUP)
    return node.children if node.text == GROUP else (node,)


def _read_item(remaining: list[MathNode]) -> MathNodes:
    """Pop one token with its arguments from the reversed list `remaining`, and return their canonical form."""
    node = remaining.pop()
    node = replace(node, text=_SYNONYMS.get(node.text, node.text))
    if _IGNORED.fullmatch(node.text):
        return ()
    if _SIZE.fullmatch(node.text):
        if node.text in (r"\left", r"\right") and not _accept(remaining, ".") and _accept(remaining, "|"):
            return (replace(node, text=r"\lvert" if node.text == r"\left" else r"\rvert"),)
        return ()
    if node.text in (LABEL, r"\tag", r"\eqref", r"\ref"):
        argument = _join_raw(_read_raw_argument(remaining)).strip()
        return (replace(node, argument=argument),) if node.text == LABEL else ()
    if node.text in _TEXT_COMMANDS:
        return _split_text(node, _read_raw_argument(remaining))
    if node.text == "\\\\":
        _accept(remaining, "*")
        ahead = "".join(part.text for part in remaining[:-12:-1])
        if spacing := re.match(r"\[-?[0-9. ]+[a-z]{2}\]", ahead):
            del remaining[-spacing.end() :]
    elif node.text in (r"\underbrace", r"\overbrace"):
        content = _read_argument(remaining).children
        if _accept(remaining, "_") or _accept(remaining, "^"):
            _read_argument(remaining)
        return content
    elif node.text in (r"\overset", r"\stackrel", r"\underset"):
        annotation, base = _read_argument(remaining), _read_argument(remaining)
        mark = format_latex(annotation.children)
        if [part.text for part in base.children] not in (["="], [r"\le"], [r"\ge"], ["<"], [">"]) or mark in "!?":
            return (node, annotation, base)
        return make_nodes(":") + base.children if re.search("def|triangle|Delta", mark) else base.children
    elif node.text in _ARGUMENT_COUNTS and not (node.text == r"\sqrt" and remaining and remaining[-1].text == "["):
        if node.text == r"\operatorname":
            _accept(remaining, "*")
        return (node, *(_read_argument(remaining) for _ in range(_ARGUMENT_COUNTS[node.text])))
    children = _normalize_nodes(node.children)
    if node.text == GROUP and children and (font := _FONT_SWITCHES.get(children[0].text)):
        return (replace(node, text=font, children=()), replace(node, children=children[1:]))
    return (replace(node, children=children),)


def _join_raw(nodes: Sequence[MathNode]) -> str:
    return "".join(" " if node.text in ("~", "\\ ") else node.text for node in walk_nodes(nodes) if node.text != GROUP)


def _split_text(command: MathNode, content: MathNodes) -> MathNodes:
    r"""Return the argument of `\text` as TEXT nodes, and the formulas between its dollar signs as mathematics."""
    result, is_math = list[MathNode](), False
    for is_delimiter, nodes in groupby(content, lambda node: node.text in ("$", r"\(", r"\)")):
        if is_delimiter:
            is_math = not is_math
        elif is_math:
            result += _normalize_nodes(list(nodes))
        elif text := _join_raw(list(nodes)).strip():
            result.append(MathNode(TEXT, argument=text, location=command.location))
    return tuple(result)


def format_latex(nodes: Sequence[MathNode]) -> str:
    """Return `nodes` as LaTeX. Letters are separated by spaces, unless they spell a word or a differential."""
    result = ""
    for index, (is_latin, run) in enumerate(groupby(nodes, lambda node: node.text.isascii() and node.text.isalpha())):
        parts = list(run)
        if is_latin:
            word = "".join(node.text for node in parts)
            result += " " * bool(index and _ends_in_command(result)) + (
                word if _WORD.fullmatch(word) else " ".join(word)
            )
            continue
        for node in parts:
            if node.text == TEXT:
                result += rf"\text{{{node.argument}}}"
            elif node.text == GROUP:
                content = format_latex(node.children)
                is_name = result.endswith((r"\mathrm", r"\operatorname", r"\mathit"))
                result += f"{{{content.replace(' ', '') if is_name and '\\' not in content else content}}}"
            elif node.text.startswith(r"\begin{"):
                result += f"{node.text}{format_latex(node.children)}{node.text.replace('begin', 'end', 1)}"
            elif node.text != LABEL:
                is_spaced = node.text in ("+", "-", "=", "<", ">", r"\le", r"\ge") and result[-1:] not in ("", "(", ":")
                result += f" {node.text} " if is_spaced else node.text
    return re.sub(" +", " ", result).strip()


def _ends_in_command(text: str) -> bool:
    return bool(re.search(r"\\[A-Za-z]+$", text[-30:]))
