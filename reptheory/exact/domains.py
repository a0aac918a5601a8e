"""The common interface to the coefficient domains. A formula that uses only this module works in all of them.

    rationals (fmpq)  <  rational functions (`RationalFunction`)  <  hypergeometric sums (`HypergeometricSum`)

Each domain contains the previous one, and `Surd` adjoins square roots to any of them. The operators
+ - * / combine values of any two domains in the larger one. The functions here infer the domain from
their arguments.

Examples
--------
>>> def catalan(n):
...     return summation(lambda k: binomial(n, k) * binomial(n, k - 1) / n, "k", 1, n)
>>> catalan(4), catalan(make_symbol("n"))
(14, Sum(binomial(n, k)*binomial(n, k - 1)/n, (k, 1, n)))
>>> catalan(make_symbol("n")).substitute({"n": 4})
14
"""

from collections.abc import Callable
from typing import cast

from reptheory.exact.hypergeometric_sums import (
    Argument,
    Coefficient,
    ExactValue,
    FiniteSum,
    GroupedSum,
    HypergeometricSum,
    binomial,
    build_finite_sum,
    factorial,
    get_free_symbols,
    power,
    to_coefficient,
    try_get_int,
)
from reptheory.exact.rational_functions import make_symbol
from reptheory.exact.surd import Surd

__all__ = [
    "Argument",
    "Coefficient",
    "Scalar",
    "Surd",
    "binomial",
    "count_multisets",
    "factorial",
    "has_unevaluated_sums",
    "make_symbol",
    "power",
    "summation",
    "to_argument",
    "to_coefficient",
    "try_get_int",
]

Scalar = ExactValue | Surd
"""An exact value of any domain, with or without square roots."""


def to_argument(value: Surd) -> Argument:
    """Return `value`, which must contain no square root, as a rational number or rational function."""
    return cast(Argument, value.root_free_value)


def count_multisets(element_count: Argument, size: Argument) -> Coefficient:
    """Return the number of multisets of `size` items from `element_count` elements, such as photons in modes.

    Examples
    --------
    >>> count_multisets(4, 2), count_multisets(0, 0)
    (10, 1)
    """
    return binomial(element_count + size - 1, size)


def summation(
    summand: Callable[[Argument], Scalar],
    index_name: str,
    first: int,
    last: Argument,
    *,
    zero_up_to: Argument | None = None,
) -> Surd:
    """Return the sum of `summand` over the integers from `first` to `last`, unevaluated if `last` is symbolic.

    Parameters
    ----------
    summand : callable
        Maps the index, an int or a symbol, to the term.
    index_name : str
        The name of the index in an unevaluated sum.
    first : int
        The lower limit.
    last : Argument
        The upper limit, inclusive.
    zero_up_to : Argument, optional
        A symbolic limit such that the terms from `last` + 1 to it are zero. An unevaluated sum then runs to
        this limit. If it is n, every limit of a nested sum is a number once n is, so that SymPy can evaluate
        the printed formula.
    """
    if (numeric_last := try_get_int(last)) is not None:
        return Surd.sum(Surd.from_value(summand(index)) for index in range(first, numeric_last + 1))
    index = make_symbol(f"_{index_name}")  # no parameter can have this name
    upper_limit = last if zero_up_to is None or not get_free_symbols(zero_up_to) else zero_up_to
    return Surd.from_value(summand(index)).map_coefficients(
        lambda coefficient: build_finite_sum(lambda _: coefficient, index, first, upper_limit)
    )


def has_unevaluated_sums(value: Scalar) -> bool:
    """Return whether `value` contains an unevaluated finite sum."""
    if isinstance(value, Surd):
        return any(map(has_unevaluated_sums, value.coefficients))
    atoms = value.atoms if isinstance(value, HypergeometricSum) else ()
    return any(
        isinstance(atom, FiniteSum) or (isinstance(atom, GroupedSum) and has_unevaluated_sums(atom.inner))
        for atom in atoms
    )
