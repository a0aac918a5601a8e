"""Monomials z^s w^t with symbolic exponents, on which an operator identity is checked for all occupations at once."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import count
from operator import add

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from appendix_checks.outcomes import PROVED, REFUTED, CheckOutcome
from reptheory.model.sector import Sector

type ExponentShift = tuple[int, ...]
SUFFICIENT_MODE_COUNTS = range(1, 6)
SUFFICIENCY_ARGUMENT = (
    "The library's maps run on a monomial with symbolic occupations, at $m = 1, \\dots, 5$. That covers all $m$: in"
    " normal order the difference of the two sides treats all free modes alike, each of its terms touches at most four"
    " modes, and each coefficient is at most linear in $m$."
)


class GenericPolynomial:
    """A sum of c(s, t) z^(s + shift) w^(t + shift), where each c is a polynomial in the exponents.

    It implements the polynomial operations that the library's maps use, so they run on it unchanged.
    """

    def __init__(
        self, ring: fmpq_mpoly_ctx, exponents: Sequence[fmpq_mpoly], terms: Iterable[tuple[ExponentShift, fmpq_mpoly]]
    ) -> None:
        self.ring, self.exponents = ring, exponents
        total: dict[ExponentShift, fmpq_mpoly] = {}
        for shift, c in terms:
            total[shift] = total.get(shift, 0) + c
        self.terms = {shift: c for shift, c in total.items() if c != 0}

    @staticmethod
    def from_exponents(ring: fmpq_mpoly_ctx, exponents: Sequence[fmpq_mpoly] | None = None) -> GenericPolynomial:
        """Return z^s w^t in `ring`, for `exponents` that are polynomials in the symbols of `get_occupation_symbols`.

        By default all exponents are free except the last, which gives s and t the same number of photons.
        """
        m = ring.nvars() // 2
        *free, _ = get_occupation_symbols(m)
        return GenericPolynomial(
            ring, exponents or [*free, reduce(add, free[:m]) - sum(free[m:])], [((0,) * 2 * m, free[0] ** 0)]
        )

    def scale_by_photon_number(self, get_factor: Callable[[fmpq_mpoly], fmpq_mpoly]) -> GenericPolynomial:
        """Return the polynomial with each term multiplied by `get_factor` of its photon number."""
        m = len(self.exponents) // 2
        photons = reduce(add, self.exponents[:m])
        return self._with_terms((shift, c * get_factor(photons + sum(shift[:m]))) for shift, c in self.terms.items())

    def _with_terms(self, terms: Iterable[tuple[ExponentShift, fmpq_mpoly]]) -> GenericPolynomial:
        return GenericPolynomial(self.ring, self.exponents, terms)

    def context(self) -> fmpq_mpoly_ctx:
        """Return the ring of z and w."""
        return self.ring

    def derivative(self, i: int) -> GenericPolynomial:
        """Differentiate by variable i."""
        return self._with_terms(
            ((*shift[:i], shift[i] - 1, *shift[i + 1 :]), c * (self.exponents[i] + shift[i]))
            for shift, c in self.terms.items()
        )

    def __add__(self, other: GenericPolynomial) -> GenericPolynomial:
        return self._with_terms([*self.terms.items(), *other.terms.items()])

    def __sub__(self, other: GenericPolynomial) -> GenericPolynomial:
        return self + other * -1

    def __mul__(self, other: fmpq_mpoly | int) -> GenericPolynomial:
        """Multiply by a polynomial in z and w, or by a function of the exponents."""
        factors: Sequence[tuple[Sequence[int], fmpq_mpoly | fmpq | int]] = [((0,) * len(self.exponents), other)]
        if isinstance(other, fmpq_mpoly) and other.context() is self.ring:
            factors = list(other.terms())
        return self._with_terms(
            (tuple(map(add, shift, map(int, monomial_exponents), strict=True)), c * d)
            for shift, c in self.terms.items()
            for monomial_exponents, d in factors
        )


def get_occupation_symbols(modes: int) -> tuple[fmpq_mpoly, ...]:
    """Return the symbols s_0, ..., t_0, ..."""
    return fmpq_mpoly_ctx.get([f"{letter}{i}" for letter in "st" for i in range(modes)], "lex").gens()


def check_vanishes(difference: GenericPolynomial, identity_name: str) -> CheckOutcome:
    """Return a proof if `difference` is zero for all exponents, and else a refutation with the first failing |s><t|."""
    if not difference.terms:
        return CheckOutcome(PROVED)
    m = len(difference.exponents) // 2
    points = (point for total in count() for point in Sector(modes=2 * m, photons=total))
    points = (point for point in points if all(x(*point) >= 0 for x in difference.exponents))
    point = next(point for point in points if any(c(*point) != 0 for c in difference.terms.values()))
    values = [str(x(*point)) for x in difference.exponents]
    return CheckOutcome(
        REFUTED, f"at m = {m}, {identity_name} fails on |{','.join(values[:m])}><{','.join(values[m:])}|"
    )
