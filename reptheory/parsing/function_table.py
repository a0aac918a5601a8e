"""The scalar functions that all input shares: their names, their argument counts and their values at numbers.

Statements take the names from here, and evaluate the functions at symbolic arguments too.
"""

import math
from collections.abc import Callable, Collection
from typing import NamedTuple

from flint import fmpq

from reptheory.errors import InputError, quote_value, validate_size
from reptheory.exact.surd import ONE, Surd
from reptheory.limits import MAX_INPUT_FACTORIAL, MAX_INPUT_RADICAND


class FunctionEntry(NamedTuple):
    """A function under its canonical `name`. The other fields are those of `name_grammar.FunctionSignature`.

    `apply` computes its value at scalars. If it is None, the evaluator of the function's domain does.
    """

    name: str
    apply: Callable[..., Surd | int | fmpq] | None = None
    argument_counts: Collection[int] = (1,)
    is_text_argument: Callable[[int, str], bool] | None = None
    script_count: int = 0


def compute_square_root(value: Surd) -> Surd:
    """Return the principal square root of `value`, which must be rational."""
    if value.symbols:
        raise InputError(
            f"sqrt({value}) is the root of a symbol, but coefficients are rational in the symbols. Let the root"
            " itself be the parameter, as in a|1,0> + b|0,1>, which is normalised for you."
        )
    if (radicand := value.rational_value) is None:
        raise InputError(f"sqrt({value}) is a nested root. Only roots of rationals are supported.")
    validate_size(
        abs(radicand.p * radicand.q), MAX_INPUT_RADICAND, "The number under a root", "Take out its square factors."
    )
    return Surd.sqrt(radicand)


def invert_scalar(value: Surd) -> Surd:
    """Return 1/`value`, or raise InputError if `value` is 0."""
    if not value:
        raise InputError("The input divides by zero. Check its denominators.")
    return ONE / value


def _to_count(value: Surd, minimum: int = 0) -> int:
    """Return the argument `value` of a combinatorial function as an int."""
    description, number = "The argument of a binomial or factorial", value.rational_value
    if number is None or number.q != 1 or number < minimum:
        raise InputError(f"{description} is {quote_value(value)}, but it must be an integer, {minimum} or more.")
    validate_size(int(number.p), MAX_INPUT_FACTORIAL, description, "Use a smaller one.")
    return int(number.p)


def _compute_floor(value: Surd) -> int:
    if (number := value.rational_value) is None:
        raise InputError(f"The argument of a floor or ceiling must be a rational number, unlike {quote_value(value)}.")
    return int(number.floor())


def index_by_alias(entries: dict[str, FunctionEntry]) -> dict[str, FunctionEntry]:
    """Return each of `entries` under its canonical name and under the space-separated aliases that are its key."""
    return {name: entry for aliases, entry in entries.items() for name in (entry.name, *aliases.split())}


SCALAR_FUNCTIONS = index_by_alias(
    {
        "Binomial comb choose binom C c": FunctionEntry("binomial", lambda *x: math.comb(*map(_to_count, x)), (2,)),
        "Factorial": FunctionEntry("factorial", lambda x: math.factorial(_to_count(x))),
        "Factorial2": FunctionEntry("factorial2", lambda x: math.prod(range(_to_count(x, -1), 0, -2))),
        "Gamma": FunctionEntry("gamma", lambda x: math.factorial(_to_count(x, 1) - 1)),
        "RisingFactorial Pochhammer pochhammer poch": FunctionEntry(
            "rf", lambda x, k: math.prod(range(_to_count(x), _to_count(x) + _to_count(k))), (2,)
        ),
        "FallingFactorial FactorialPower": FunctionEntry("ff", lambda *x: math.perm(*map(_to_count, x)), (2,)),
        "Sqrt": FunctionEntry("sqrt", compute_square_root),
        "Floor": FunctionEntry("floor", _compute_floor),
        "ceil Ceiling": FunctionEntry("ceiling", lambda x: -_compute_floor(-x)),
        "": FunctionEntry("Rational", lambda p, q: p * invert_scalar(q), (2,)),
    }
)


def list_aliases(*canonical_names: str) -> tuple[str, ...]:
    """Return all names of the scalar functions with these `canonical_names`.

    >>> list_aliases("ceiling")
    ('ceiling', 'ceil', 'Ceiling')
    """
    return tuple(name for name, entry in SCALAR_FUNCTIONS.items() if entry.name in canonical_names)
