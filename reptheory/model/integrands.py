"""Integrands of Haar integrals: polynomials in a unitary's entries, permanents, determinants and their conjugates."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

from reptheory.errors import validate_size
from reptheory.exact.surd import ONE, Surd, sum_by_key
from reptheory.limits import MAX_INTEGRAND_TERM_FACTORS, MAX_INTEGRAND_TERMS, MAX_INTEGRAND_TOTAL_FACTORS
from reptheory.model.digit_limit import validate_digit_count


class Minor(NamedTuple):
    """The permanent or determinant of the submatrix of U on `rows` and `columns`. An entry is a 1 x 1 permanent.

    The indices are in ascending order, and those of a permanent may repeat.
    """

    rows: tuple[int, ...]
    columns: tuple[int, ...]
    is_determinant: bool = False


class MinorProduct(NamedTuple):
    """A product of minors times the complex conjugate of another such product. Both tuples are sorted."""

    unconjugated: tuple[Minor, ...] = ()
    conjugated: tuple[Minor, ...] = ()

    def multiply(self, other: MinorProduct) -> MinorProduct:
        """Return the product with `other`."""
        unconjugated, conjugated = self.unconjugated + other.unconjugated, self.conjugated + other.conjugated
        validate_size(
            max(len(unconjugated), len(conjugated)), MAX_INTEGRAND_TERM_FACTORS, "The degree in U", "Use a lower power."
        )
        return MinorProduct(tuple(sorted(unconjugated)), tuple(sorted(conjugated)))


class Integrand:
    """A linear combination of products of minors, with exact coefficients. Minors are not expanded into entries.

    Examples
    --------
    >>> entry = Integrand.from_minor([0], [1])
    >>> len(((entry + entry.conjugate()) * (entry + entry.conjugate())).terms)
    3
    """

    __slots__ = ("terms",)

    def __init__(self, terms: dict[MinorProduct, Surd]) -> None:
        self.terms = terms

    @staticmethod
    def from_constant(value: Surd) -> Integrand:
        """Return the constant polynomial `value`."""
        return Integrand({MinorProduct(): value} if value else {})

    @staticmethod
    def from_minor(rows: Sequence[int], columns: Sequence[int], *, is_determinant: bool = False) -> Integrand:
        """Return the permanent or determinant of U on `rows` and `columns`, which have equal lengths and any order."""
        if not rows:
            return Integrand.from_constant(ONE)
        minor = Minor(tuple(sorted(rows)), tuple(sorted(columns)), is_determinant and len(rows) > 1)
        if not minor.is_determinant:
            return Integrand({MinorProduct((minor,)): ONE})
        if len(set(rows)) < len(rows) or len(set(columns)) < len(columns):
            return Integrand({})
        return Integrand({MinorProduct((minor,)): ONE * (compute_sorting_sign(rows) * compute_sorting_sign(columns))})

    @staticmethod
    def sum(integrands: Iterable[Integrand]) -> Integrand:
        """Return the sum of `integrands`."""
        return Integrand(sum_by_key(item for integrand in integrands for item in integrand.terms.items()))

    @property
    def constant_value(self) -> Surd | None:
        """The value of a constant polynomial, or None if it depends on U."""
        return Surd.sum(self.terms.values()) if self.terms.keys() <= {MinorProduct()} else None

    @property
    def _factor_count(self) -> int:
        return sum(len(term.unconjugated) + len(term.conjugated) for term in self.terms)

    def conjugate(self) -> Integrand:
        """Return the complex conjugate."""
        return Integrand(
            {MinorProduct(term.conjugated, term.unconjugated): c.conjugate() for term, c in self.terms.items()}
        )

    def __add__(self, other: Integrand) -> Integrand:
        return Integrand.sum((self, other))

    def __mul__(self, other: Integrand) -> Integrand:
        hint = "Use a lower power, or write a sum as perm(...) or det(...), which is not expanded."
        validate_size(len(self.terms) * len(other.terms), MAX_INTEGRAND_TERMS, "The number of terms", hint)
        factor_count = len(self.terms) * other._factor_count + self._factor_count * len(other.terms)
        validate_size(factor_count, MAX_INTEGRAND_TOTAL_FACTORS, "The number of factors in all terms", hint)
        return Integrand(
            sum_by_key(
                (left.multiply(right), a if b is ONE else validate_digit_count(a * b))
                for left, a in self.terms.items()
                for right, b in other.terms.items()
            )
        )


def compute_sorting_sign(indices: Sequence[int]) -> int:
    """Return the sign of the permutation that stably sorts `indices`."""
    return -1 if sum(a > b for a, b in combinations(indices, 2)) % 2 else 1
