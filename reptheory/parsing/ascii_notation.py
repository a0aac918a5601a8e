"""Rewriting of Unicode and LaTeX notation in ASCII, for the labels of results."""

import re

from reptheory.parsing.expression_grammar import is_latex_input

UNICODE_TO_ASCII = str.maketrans(
    {"⟩": ">", "〉": ">", "\u232a": ">", "⟨": "<", "〈": "<", "\u2329": "<", "\u2223": "|"}
    | {"−": "-", "–": "-", "·": "*", "⋅": "*", "×": "*", "≤": "<=", "≥": ">=", "≠": "!="}
)

_SUPERSCRIPT_TO_ASCII = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
_SUBSCRIPT_TO_ASCII = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")
_DAGGER = r"(?:\^\{(?:†|\\dagger)\}|\^?(?:†|\\dagger))"
_RADICAND = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"


def to_ascii_notation(text: str) -> str:
    """Return `text` with its operators, subscripts, daggers, roots and superscripts in ASCII.

    The symbol ⊗ is kept, and so is text with LaTeX commands.

    Examples
    --------
    >>> to_ascii_notation("√2 a₀† a_{1} − n0²")
    'sqrt(2) adag0 a_1 - n0^2'
    """
    if is_latex_input(text):
        return " ".join(text.split())
    text = text.translate(UNICODE_TO_ASCII)
    text = re.sub(r"(?<=[A-Za-z†])[₀-₉]+", lambda index: "_" + index[0].translate(_SUBSCRIPT_TO_ASCII), text)
    text = re.sub(r"_\{ *([0-9]+) *\}", r"_\1 ", text)
    text = re.sub(rf"([aA])_?([0-9]+) ?{_DAGGER}", r"\1dag\2 ", text)
    text = re.sub(rf"([aA]){_DAGGER}", r"\1dag", text)
    text = re.sub("[⁻⁺]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+", lambda power: f"^{power[0].translate(_SUPERSCRIPT_TO_ASCII)} ", text)
    text = re.sub(rf"√\s*({_RADICAND})", r" sqrt(\1)", text)
    text = re.sub(r"√\s*(?=[({])", " sqrt", text)
    return " ".join(text.replace("{", "(").replace("}", ")").split())
