"""Splitting of a derivation into entries: statements, definitions and assumptions, each on one or more lines."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from reptheory.errors import validate_size
from reptheory.limits import MAX_INPUT_CHARACTERS
from reptheory.parsing.notation_tables import CONDITION_KEYWORDS
from reptheory.parsing.tokenizer import normalize_text

_KEYWORD = re.compile(r"\s*(assume|assuming|parameters|real|integers?|let|define)\b:?(?=\s)", re.IGNORECASE)
_COMMENT = re.compile(r"#.*|^\s*%.*|(\\.*?)(?<!\\)%.*")  # a % starts a comment only where the line is LaTeX
_ROW_END = re.compile(r"(\\substack\s*\{(?:[^{}]|\{[^{}]*\})*\})|\\\\(?:\[[0-9.]+[a-z]{2}\]|\*)?")
_WIDE_SPACE = r"(?:\\q?quad|\\hspace\*?\{[^{}]*\})"
_CONDITION_KEYWORD = re.compile(rf"(?:{'|'.join(CONDITION_KEYWORDS)})\b")
_ASYMPTOTIC_RELATION = r"(?:\\(?:sim|to|rightarrow)(?![A-Za-z])|->|[\u223c→])"
_BOUND = re.compile(rf"\(?\s*(?:-?\s*[0-9]+|[A-Za-z]+)\s*(?:[<>]|!=|{_ASYMPTOTIC_RELATION})")
type EntryKind = Literal["statement", "definition", "assumption", "parameters", "integers"]
_KIND_BY_KEYWORD: dict[str, EntryKind] = {
    "assume": "assumption",
    "assuming": "assumption",
    "parameters": "parameters",
    "real": "parameters",
    "integer": "integers",
    "integers": "integers",
    "let": "definition",
    "define": "definition",
}


class DerivationEntry(NamedTuple):
    """One entry without its keyword and comments. `line` is its first line number, and `text` keeps its line breaks."""

    kind: EntryKind
    text: str
    line: int

    def get_line_number(self, offset: int) -> int:
        """Return the line number of the character at `offset` in `text`."""
        return self.line + self.text.count("\n", 0, offset)


class _SourceRow(NamedTuple):
    """A non-empty source line, or the part of one that ends at a LaTeX row break."""

    text: str
    normalized_text: str
    line: int
    follows_row_break: bool

    @property
    def indent(self) -> int:
        return len(self.text) - len(self.text.lstrip(" \t\xa0&"))


def parse_entries(text: str) -> list[DerivationEntry]:
    r"""Split the derivation `text` into entries. A line continues the previous one if either is incomplete alone.

    Examples
    --------
    >>> [(entry.kind, entry.line) for entry in parse_entries("assume n >= 1\n\nn/n  # a comment\n == 1\nf := n")]
    [('assumption', 1), ('statement', 3), ('definition', 5)]
    """
    validate_size(len(text), MAX_INPUT_CHARACTERS, "The length of the derivation", "Split it into several files.")
    groups: list[list[_SourceRow]] = []
    bracket_depth = 0
    for row in _split_rows(text):
        if groups and _is_continuation(groups[-1], row, bracket_depth):
            groups[-1].append(row)
        else:
            groups.append([row])
            bracket_depth = 0
        bracket_depth += sum(map(row.normalized_text.count, "([{")) - sum(map(row.normalized_text.count, ")]}"))
    return [_build_entry(rows) for rows in groups]


def _split_rows(text: str) -> Iterator[_SourceRow]:
    """Yield the non-empty rows of `text`, with comments removed."""
    follows_row_break = False
    for line_number, line in enumerate(re.split(r"\r\n?|\n", text.replace("\x1a", "").replace("\0", "")), 1):
        line = _COMMENT.sub(lambda match: match[1] or "", line)
        for index, part in enumerate(_ROW_END.sub(lambda match: match[1] or "\n", line).split("\n")):
            follows_row_break |= index > 0
            part = part.rstrip().removesuffix("\\")
            if normalized_text := normalize_text(part)[0].strip():
                yield _SourceRow(part, normalized_text, line_number, follows_row_break)
                follows_row_break = False


def _is_continuation(entry_rows: list[_SourceRow], row: _SourceRow, bracket_depth: int) -> bool:
    """Return whether `row` continues the entry made of `entry_rows`, which leaves `bracket_depth` brackets open."""
    if _KEYWORD.match(row.text) or ":=" in row.normalized_text[1:]:
        return False
    last_character = entry_rows[-1].normalized_text[-1]
    if (
        bracket_depth > 0
        or last_character in "=<>+-*/^"
        or row.normalized_text[0] in "=<>+*/^:"
        or re.match(_ASYMPTOTIC_RELATION, row.text.lstrip("& \t"))
        or re.search(rf"{_ASYMPTOTIC_RELATION}[\s&]*$", entry_rows[-1].text)
        or (last_character == "," and _KEYWORD.match(entry_rows[0].text))
    ):
        return True
    if _is_side_condition(entry_rows[-1], row):
        return True
    has_relation = bool(re.search("[=<>]", row.normalized_text) or re.search(_ASYMPTOTIC_RELATION, row.text))
    if row.normalized_text[0] == "-":
        is_indented = row.text.lstrip().startswith("&") if row.follows_row_break else row.indent > entry_rows[0].indent
        return is_indented or not has_relation
    return row.follows_row_break and not has_relation


def _is_side_condition(previous: _SourceRow, row: _SourceRow) -> bool:
    """Return whether `row` may be a condition on `previous`: it has a keyword, or is a bound after a separator."""
    if _CONDITION_KEYWORD.match(row.normalized_text) or _CONDITION_KEYWORD.fullmatch(
        previous.normalized_text.split()[-1]
    ):
        return True
    is_separated = re.search(rf"(?:,|{_WIDE_SPACE})\s*$", previous.text) or re.match(rf"[\s&]*{_WIDE_SPACE}", row.text)
    if row.follows_row_break and "&" not in row.text and re.fullmatch(r"[-+\w\s<>=!,.]*", row.normalized_text):
        return bool(_BOUND.match(row.normalized_text))
    return bool(is_separated and _BOUND.match(row.normalized_text) and "\\" in previous.text + row.text)


def _build_entry(rows: list[_SourceRow]) -> DerivationEntry:
    """Join `rows` into one entry, and classify it by its keyword or by the operator :=."""
    text = rows[0].text
    for previous, row in pairwise(rows):
        text += r" \\" * row.follows_row_break + ("\n" * (row.line - previous.line) or " ") + row.text
    if keyword := _KEYWORD.match(text):
        return DerivationEntry(_KIND_BY_KEYWORD[keyword[1].lower()], text[keyword.end() :], rows[0].line)
    return DerivationEntry(
        "definition" if any(":=" in row.normalized_text for row in rows) else "statement", text, rows[0].line
    )
