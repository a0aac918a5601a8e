"""Symbols of fermionic operators: polynomials in which the z_i anticommute, and so do the w_i.

The monomial z^s w^t, with each group of variables in ascending order, represents |s><t|. A derivative and a product
both act from the left, so d/dz_i is a_i and z_i is a_i+ on the ket, and d/dw_i and w_i are the same on the bra. The
maps of `operator_symbols` therefore run on these polynomials unchanged.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Self

from flint import fmpq_mpoly, fmpq_mpoly_ctx

from reptheory.model.statistics import FERMIONS, Statistics

type PolynomialMap = Callable[[fmpq_mpoly], fmpq_mpoly]


class ExteriorPolynomial:
    """A polynomial in the variables of `ring`. `terms` maps the bit mask of a monomial to its nonzero coefficient."""

    def __init__(self, ring: fmpq_mpoly_ctx, terms: dict[int, Any]) -> None:
        self.ring, self.terms = ring, terms

    @classmethod
    def from_polynomial(cls, polynomial: fmpq_mpoly) -> Self:
        """Return the exterior polynomial with the terms of `polynomial`, whose exponents must be 0 or 1."""
        terms = {sum(1 << i for i, power in enumerate(powers) if power): c for powers, c in polynomial.terms()}
        return cls(polynomial.context(), terms)

    def to_polynomial(self) -> fmpq_mpoly:
        """Return the FLINT polynomial that stores these terms."""
        variables = range(self.ring.nvars())
        return self.ring.from_dict({tuple(mask >> i & 1 for i in variables): c for mask, c in self.terms.items()})

    def context(self) -> fmpq_mpoly_ctx:
        """Return the ring of z and w."""
        return self.ring

    def get_preceding_mask(self, variable: int) -> int:
        """Return the bit mask of the variables that precede `variable` and anticommute with it."""
        modes = self.ring.nvars() // 2
        return (1 << variable) - (1 if variable < modes else 1 << modes)

    def _toggle_variable(self, variable: int, *, is_present: bool) -> Self:
        """Remove `variable` from the left of each term if `is_present`, and otherwise insert it there."""
        bit, preceding = 1 << variable, self.get_preceding_mask(variable)
        terms = {
            mask ^ bit: -c if (mask & preceding).bit_count() % 2 else c
            for mask, c in self.terms.items()
            if bool(mask & bit) == is_present
        }
        return type(self)(self.ring, terms)

    def _add_terms(self, terms: Iterable[tuple[int, Any]]) -> Self:
        total = dict(self.terms)
        for mask, c in terms:
            if value := total.pop(mask) + c if mask in total else c:
                total[mask] = value
        return type(self)(self.ring, total)

    def derivative(self, variable: int) -> Self:
        """Return the left derivative by `variable`."""
        return self._toggle_variable(variable, is_present=True)

    def __add__(self, other: Self) -> Self:
        return self._add_terms(other.terms.items())

    def __sub__(self, other: Self) -> Self:
        return self._add_terms((mask, -c) for mask, c in other.terms.items())

    def __mul__(self, other: fmpq_mpoly | int) -> Self:
        """Return the exterior product with `other` as the left factor."""
        terms: list[tuple[int, Any]] = []
        for powers, factor in [((), other)] if isinstance(other, int) else other.terms():
            product = self
            for variable in reversed([i for i, power in enumerate(powers) if power]):
                product = product._toggle_variable(variable, is_present=False)
            terms += ((mask, c * factor) for mask, c in product.terms.items())
        return type(self)(self.ring, {})._add_terms(terms)


def bind_statistics(symbol_map: Callable[[Any], Any], statistics: Statistics) -> PolynomialMap:
    """Return `symbol_map` as a map on stored symbols, with variables that anticommute if `statistics` is fermionic."""
    return partial(_apply_to_exterior_polynomial, symbol_map) if statistics == FERMIONS else symbol_map


def _apply_to_exterior_polynomial(
    symbol_map: Callable[[ExteriorPolynomial], ExteriorPolynomial], polynomial: fmpq_mpoly
) -> fmpq_mpoly:
    return symbol_map(ExteriorPolynomial.from_polynomial(polynomial)).to_polynomial()
