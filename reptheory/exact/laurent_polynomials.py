"""Functions of real angles, stored as rational functions of the phase z = exp(i x/2) of each angle x.

That form is canonical, so equal functions are equal values. `Surd.conjugate` does not apply to it, because z is
not real.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import sympy

from reptheory.exact.rational_functions import RationalFunction
from reptheory.exact.surd import IMAGINARY, ONE, ZERO, Surd, sum_by_key

type LaurentTerms = dict[tuple[int, ...], Surd]
"""The coefficient of each monomial, keyed by its exponents."""


def get_phase_symbol_name(angle_name: str, copy: int = 0) -> str:
    """Return the internal symbol of exp(i x/2) for the angle x = `angle_name`, in the first or the second copy."""
    return f"_phase{copy}_{angle_name}"


def split_laurent_quotient(value: Surd, names: Sequence[str]) -> tuple[LaurentTerms, LaurentTerms]:
    """Return a numerator and a denominator of `value` as Laurent polynomials in the symbols `names`.

    The denominator's exponents are centred on 0. If `value` is a Laurent polynomial, it has only a constant term.

    Examples
    --------
    >>> from reptheory.exact.domains import make_symbol
    >>> split_laurent_quotient(Surd.from_value(3 / make_symbol("z")), ["z"])
    ({(-1,): 3}, {(0,): 1})
    """
    denominator = RationalFunction.from_value(1)
    for _, coefficient in value:
        if isinstance(coefficient, RationalFunction):
            denominator *= RationalFunction((coefficient * denominator).denominator)

    def collect_terms(polynomial: Surd) -> LaurentTerms:
        return sum_by_key(
            (tuple(map(int, exponents)), Surd({d: c}))
            for d, coefficient in polynomial
            if isinstance(function := coefficient * RationalFunction.from_value(1), RationalFunction)
            for exponents, c in function.collect_coefficients(names).items()
        )

    parts = collect_terms(value * denominator), collect_terms(Surd.from_value(denominator))
    centres = [(min(exponents) + max(exponents)) // 2 for exponents in zip(*parts[1], strict=True)]
    scale = parts[1][max(parts[1])] if len(parts[1]) == 1 else ONE
    numerator_terms, denominator_terms = (
        {tuple(e - centre for e, centre in zip(key, centres, strict=True)): c / scale for key, c in terms.items()}
        for terms in parts
    )
    return numerator_terms, denominator_terms


def convert_to_trigonometric(
    value: Surd, angles: Mapping[str, sympy.Expr], convert_coefficient: Callable[[Surd], sympy.Expr]
) -> sympy.Expr:
    """Return `value` as a Fourier series in sines and cosines, or as a quotient of two such series.

    Parameters
    ----------
    value : Surd
        A function of the phase symbols of the first copy.
    angles : mapping of str to sympy.Expr
        The symbol or the value of each angle, by name.
    convert_coefficient : callable
        Converts a coefficient, which has no phase symbol, to SymPy.
    """

    def convert_series(terms: LaurentTerms) -> sympy.Expr:
        coefficients: dict[tuple[tuple[int, ...], bool], Surd] = defaultdict(lambda: ZERO)
        for exponents, c in terms.items():
            positive_exponents = max(exponents, tuple(-e for e in exponents))
            coefficients[positive_exponents, False] += c
            coefficients[positive_exponents, True] += IMAGINARY * (c if exponents == positive_exponents else -c)
        return sympy.Add(
            *(
                convert_coefficient(c)
                * (sympy.sin if is_sine else sympy.cos)(
                    sympy.Add(*(e * angle / 2 for e, angle in zip(exponents, angles.values(), strict=True)))
                )
                for (exponents, is_sine), c in coefficients.items()
                if c
            )
        )

    numerator, denominator = split_laurent_quotient(value, list(map(get_phase_symbol_name, angles)))
    return convert_series(numerator) / convert_series(denominator)
