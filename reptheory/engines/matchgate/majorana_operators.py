"""Fermionic operators graded by Majorana degree, and their inner products in each degree.

On one mode, 1, a, a+ and the parity Z are orthogonal, and have the Majorana degrees 0, 1, 1 and 2. Their products in
ascending order of modes, here called monomials, are therefore an orthogonal basis of homogeneous operators. A term
with few monomials is expanded. A longer one, such as a projector, stays a product of one factor per block of two modes.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple

from flint import fmpq

from reptheory.errors import validate_size
from reptheory.exact.domains import make_symbol
from reptheory.exact.rational_functions import RationalFunction
from reptheory.exact.surd import ONE, ZERO, Surd, sum_by_key
from reptheory.limits import MAX_MATCHGATE_STEPS
from reptheory.model.mode_polynomials import BlockFactor, ModeLetter, ModePolynomial, get_block_index

_DEGREE_SYMBOL_NAME = "_degree"
_HALF = Surd.from_value(fmpq(1, 2))
_MIN_FACTORED_MONOMIALS = 64
_SIZE_HINT = "Use fewer terms, or terms on fewer modes."


class Monomial(NamedTuple):
    """A product of Z, a and a+ on distinct modes in ascending order. Each field is a bit mask of modes."""

    parities: int = 0
    annihilators: int = 0
    creators: int = 0

    @property
    def support(self) -> int:
        """The bit mask of the modes that the monomial acts on."""
        return self.parities | self.annihilators | self.creators

    @property
    def degree(self) -> int:
        """The Majorana degree."""
        return self.parities.bit_count() + self.support.bit_count()

    @property
    def squared_norm(self) -> fmpq:
        """Tr(M+ M) / 2^m."""
        return fmpq(1, 1 << (self.annihilators | self.creators).bit_count())


type MonomialSum = Mapping[Monomial, Surd]
type DegreeValues = dict[int, Surd]
"""The nonzero values of a quantity, by Majorana degree."""

_IDENTITY_FACTOR: MonomialSum = {Monomial(): ONE}


class FactoredProduct(NamedTuple):
    """A coefficient times one factor on each of some blocks, which are keyed by the bit mask of their modes."""

    coefficient: Surd
    factors: Mapping[int, MonomialSum]

    def get_coefficient(self, monomial: Monomial) -> Surd:
        """Return the coefficient of `monomial` in the expanded product."""
        result, remaining_modes = self.coefficient, monomial.support
        for mask, factor in self.factors.items():
            if (value := factor.get(Monomial(*(field & mask for field in monomial)))) is None:
                return ZERO
            result, remaining_modes = result * value, remaining_modes & ~mask
        return ZERO if remaining_modes else result


@dataclass(frozen=True)
class MajoranaExpansion:
    """An operator as a sum of `monomials` and of unexpanded `products`.

    Examples
    --------
    >>> from reptheory import read_problem
    >>> number = MajoranaExpansion.from_polynomial(read_problem("1", "n0", statistics="fermion").observable.polynomial)
    >>> number.compute_inner_products(number)
    {0: 1/4, 2: 1/4}
    """

    monomials: MonomialSum
    products: tuple[FactoredProduct, ...] = ()

    @staticmethod
    def from_polynomial(polynomial: ModePolynomial) -> MajoranaExpansion:
        """Return the expansion of a constant, or of a polynomial in fermionic mode operators."""
        convert_factor = cache(_convert_factor)
        terms = [
            FactoredProduct(c, {3 << 2 * get_block_index(factor): convert_factor(factor) for factor in term})
            for term, c in polynomial.terms.items()
        ]
        # A factored term is paired with every other term, so expanding is cheaper up to about that many monomials.
        max_length = max(_MIN_FACTORED_MONOMIALS, 4 * len(terms))
        lengths = [math.prod(map(len, term.factors.values())) for term in terms]
        _validate_step_count(sum(length for length in lengths if length <= max_length))
        short_terms = (term for term, length in zip(terms, lengths, strict=True) if length <= max_length)
        return MajoranaExpansion(
            sum_by_key(
                item for term in short_terms for item in _expand_product(term.coefficient, term.factors.values())
            ),
            tuple(term for term, length in zip(terms, lengths, strict=True) if length > max_length),
        )

    def multiply_by_parity(self, modes: int) -> MajoranaExpansion:
        """Return P times the operator, where P is the parity of all `modes` modes. It maps the degree q to 2m - q."""
        all_modes, masks = (1 << modes) - 1, [3 << mode for mode in range(0, modes, 2)]

        def multiply_factors(factors: Mapping[int, MonomialSum]) -> dict[int, MonomialSum]:
            return {mask: _multiply_by_parity(factors.get(mask, _IDENTITY_FACTOR), mask & all_modes) for mask in masks}

        _validate_step_count(len(self.products) * len(masks))
        return MajoranaExpansion(
            _multiply_by_parity(self.monomials, all_modes),
            tuple(FactoredProduct(c, multiply_factors(factors)) for c, factors in self.products),
        )

    def compute_inner_products(self, other: MajoranaExpansion) -> DegreeValues:
        """Return Tr(X_q+ Y_q) / 2^m for each degree q, where X is this operator and Y is `other`."""
        left_blocks, right_blocks = (sum(len(term.factors) for term in x.products) for x in (self, other))
        _validate_step_count(
            left_blocks * (len(other.monomials) + len(other.products))
            + right_blocks * (len(self.monomials) + len(self.products))
        )

        def iterate_summands() -> Iterator[tuple[int, Surd]]:
            yield from _pair_monomials(self.monomials, other.monomials)
            for term in other.products:
                yield from _pair_monomials(self.monomials, {x: term.get_coefficient(x) for x in self.monomials})
            for term in self.products:
                yield from _pair_monomials({x: term.get_coefficient(x) for x in other.monomials}, other.monomials)
            yield from _split_by_degree(Surd.sum(_pair_products(x, y) for x in self.products for y in other.products))

        return sum_by_key(iterate_summands())


def _validate_step_count(step_count: int) -> None:
    validate_size(step_count, MAX_MATCHGATE_STEPS, "The steps to split the observable by Majorana degree", _SIZE_HINT)


def _convert_letter(mode: int, letter: ModeLetter) -> MonomialSum:
    """Return a, a+ or n = (1 - Z)/2 on `mode`."""
    if letter.creation_power and letter.annihilation_power:
        return {Monomial(): _HALF, Monomial(parities=1 << mode): -_HALF}
    return {Monomial(0, letter.annihilation_power << mode, letter.creation_power << mode): ONE}


def _convert_factor(factor: BlockFactor) -> MonomialSum:
    return sum_by_key(
        item for word, c in factor for item in _expand_product(c, (_convert_letter(*entry) for entry in word))
    )


def _expand_product(coefficient: Surd, factors: Iterable[MonomialSum]) -> Iterator[tuple[Monomial, Surd]]:
    """Yield the monomials of `coefficient` times `factors`, which act on disjoint modes in ascending order."""
    for selection in product(*(factor.items() for factor in factors)):
        masks = map(sum, zip(*(monomial for monomial, _ in selection), strict=True))
        yield Monomial(*masks), math.prod((c for _, c in selection), start=coefficient)


def _multiply_by_parity(monomials: MonomialSum, mask: int) -> MonomialSum:
    """Return `monomials` multiplied on the left by Z on each mode in `mask`, with Z a = a and Z a+ = -a+."""
    return {
        x._replace(parities=mask & ~x.support): -c if x.creators.bit_count() % 2 else c for x, c in monomials.items()
    }


def _pair_monomials(left: MonomialSum, right: MonomialSum) -> Iterator[tuple[int, Surd]]:
    """Yield the degree and the inner product of each monomial that `left` and `right` share."""
    return ((x.degree, c.conjugate() * right[x] * x.squared_norm) for x, c in left.items() if x in right)


def _pair_products(left: FactoredProduct, right: FactoredProduct) -> Surd:
    """Return the sum of z^q times the inner product in degree q. It is a product over the blocks."""
    result, z = left.coefficient.conjugate() * right.coefficient, make_symbol(_DEGREE_SYMBOL_NAME)
    for mask in left.factors.keys() | right.factors.keys():
        pairs = _pair_monomials(left.factors.get(mask, _IDENTITY_FACTOR), right.factors.get(mask, _IDENTITY_FACTOR))
        if not (result := result * Surd.sum(value * z**degree for degree, value in pairs)):
            break
    return result


def _split_by_degree(generating_function: Surd) -> Iterator[tuple[int, Surd]]:
    """Yield summands of the coefficient of each power of z in `generating_function`."""
    for radicand, function in generating_function:
        assert isinstance(function, RationalFunction | fmpq)  # the coefficients of an observable contain no sums
        for (degree,), c in RationalFunction.from_value(function).collect_coefficients([_DEGREE_SYMBOL_NAME]).items():
            yield degree, Surd({radicand: c})
