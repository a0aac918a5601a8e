"""The parser of an angle that is an integer multiple of one parameter plus a fixed offset, such as -2*t + pi/2."""

import re
from typing import NamedTuple

import sympy

from reptheory.errors import InputError, quote_value
from reptheory.exact.domains import make_symbol
from reptheory.exact.formula import to_sympy
from reptheory.parsing.exact_numbers import evaluate_scalar
from reptheory.parsing.expression_grammar import parse_expression

_HINT = "An angle is an integer multiple of one name plus a number, such as t, -2*t or x + pi/2."
_WORD = re.compile(r"\\[A-Za-z]+|[0-9]+\.?[0-9]*(?:[eE][-+]?[0-9]+)?|(?P<name>[^\W\d]\w*+)(?!\s*\()|\w+")
_RESERVED_NAMES = ("pi", "i", "reflectivity")


class LinearAngle(NamedTuple):
    """The angle `multiple` * `name` + `offset`."""

    name: str
    multiple: int
    offset: sympy.Expr


def try_parse_linear_angle(text: str) -> LinearAngle | None:
    """Return the angle that `text` denotes, or None if it contains no parameter name.

    Examples
    --------
    >>> try_parse_linear_angle("pi/2 - 2*theta")
    LinearAngle(name='theta', multiple=-2, offset=pi/2)
    """
    names: dict[str, None] = {}

    def normalise_word(match: re.Match[str]) -> str:
        if not match["name"] or match["name"].lower() in _RESERVED_NAMES:
            return match[0].lower()
        names[match["name"]] = None
        return " t "

    normalised_text = _WORD.sub(normalise_word, text.replace("π", " pi "))
    if not names:
        return None
    # A number, a space and a name is more likely one mode index too many than a product.
    if len(names) > 1 or re.search(rf"[0-9][ ,]+{re.escape(next(iter(names)))}\b", text):
        raise InputError(f"Cannot read the angle {quote_value(text)}. {_HINT}")
    try:
        tree = parse_expression(normalised_text, _HINT, ["pi", "t"])
        value = to_sympy(evaluate_scalar(tree, {"pi": make_symbol("p"), "t": make_symbol("t")}))
    except InputError:
        raise InputError(f"Cannot read the angle {quote_value(text)}. {_HINT}") from None
    parameter = sympy.Symbol("t")
    value = value.xreplace({symbol: parameter if symbol.name == "t" else sympy.pi for symbol in value.free_symbols})
    multiple = sympy.cancel(value.diff(parameter))
    if not multiple.is_Integer or multiple == 0:
        raise InputError(f"The angle {quote_value(text)} is not a nonzero integer multiple of its parameter. {_HINT}")
    return LinearAngle(next(iter(names)), int(multiple), value.subs(parameter, 0))
