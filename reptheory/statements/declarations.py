"""Declarations of domains in the text of an assumption: `integer j, r`, `x real` or `j in Z`."""

import re
from typing import NamedTuple

from reptheory.errors import InputError, quote_value
from reptheory.parsing.symbol_tokens import normalize_symbols

_NAME_PATTERN = (
    r"(?:(?:\\[a-z]+(?:\s*\{\s*\\?[A-Za-z]+\s*\}|\s+\\?[A-Za-z](?![A-Za-z])|\\[A-Za-z]+)|\\?[^\W\d_]+)'*"
    r"(?:_?[0-9]+|_\\?[A-Za-z]+(?:\{[A-Za-z]+\})?|_\{(?:[^{}]|\{[^{}]*\})*\})?)"
)
_NAME_LIST_PATTERN = rf"{_NAME_PATTERN}(?:\s*,\s*{_NAME_PATTERN})*"
_DECLARATION = re.compile(
    rf"(?:^|[,;]|\band\b)\s*(?:(?P<prefix>integers?|reals?)\s+(?P<following>{_NAME_LIST_PATTERN})|(?P<preceding>{_NAME_LIST_PATTERN})"
    r"(?:\s+(?:is\s+|are\s+)?(?:an\s+)?(?P<suffix>integers?|real)|(?:\s+in\s+|\s*(?:\\in|∈)\s*)"
    r"(?P<set>[ZRℤℝ]|\\mathbb\s*\{[ZR]\})))\s*(?=$|[,;]|and\b)"  # noqa: RUF001
)
_DOMAIN_WORD = re.compile(r"\b(?:integers?|reals?|natural|rational|complex|prime|even|odd|positive|negative)\b")


class DomainDeclarations(NamedTuple):
    """The declared names, and the text without the declarations."""

    integers: list[str]
    reals: list[str]
    remainder: str


def split_declarations(text: str) -> DomainDeclarations:
    """Separate the declarations in `text` from its comparisons.

    >>> split_declarations("integer j, r, 0 <= j <= 1, x real")
    DomainDeclarations(integers=['j', 'r'], reals=['x'], remainder='0 <= j <= 1')
    """
    integers, reals = list[str](), list[str]()
    for match in _DECLARATION.finditer(text):
        domain = match["prefix"] or match["suffix"] or match["set"]
        names = normalize_symbols(match["following"] or match["preceding"])[0]
        target = integers if re.search("integer|[Zℤ]", domain) else reals  # noqa: RUF001
        target += re.sub(r"[\s{}]", "", names).split(",")
    remainder = text
    if integers or reals:
        remainder = re.sub(r"^\s*(?:[,;]|and\b)", "", _DECLARATION.sub("", text)).strip()
    if word := _DOMAIN_WORD.search(remainder):  # the parser would treat it as a variable in a product
        raise InputError(
            f"Cannot read {word[0]!r} in the assumption {quote_value(text.strip())}. Declare a domain"
            " separately from its bounds, as in 'integer j, j >= 1'"
            " or 'real x, x > 0', and write an even number as 2j."
        )
    return DomainDeclarations(integers, reals, remainder)
