"""Polynomials in the entries of U and their conjugates, and the Haar moments of such a cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from appendix_checks.reference.weingarten import integrate_polynomial

RationalNumber = fmpq | int


class UnitaryEntries:
    """The entries u of an m x m unitary and their conjugates v, as variables, followed by `extra_variables`."""

    def __init__(self, modes: int, extra_variables: Sequence[str] = ()) -> None:
        self.modes = modes
        names = [f"{x}{i}_{j}" for x in "uv" for i in range(modes) for j in range(modes)]
        self.ring = fmpq_mpoly_ctx.get([*names, *extra_variables], "lex")
        self.zero = self.ring.constant(0)

    def u(self, i: int, j: int) -> fmpq_mpoly:
        """Return U_ij."""
        return self.ring.gen(i * self.modes + j)

    def v(self, i: int, j: int) -> fmpq_mpoly:
        """Return the conjugate of U_ij."""
        return self.u(self.modes + i, j)

    def conjugate(self, polynomial: fmpq_mpoly) -> fmpq_mpoly:
        """Return the conjugate of a polynomial with real coefficients."""
        variables, entry_count = self.ring.gens(), self.modes**2
        return polynomial.compose(
            *variables[entry_count : 2 * entry_count], *variables[:entry_count], *variables[2 * entry_count :]
        )

    def compute_squared_modulus(self, x: fmpq_mpoly) -> fmpq_mpoly:
        """Return |x|^2."""
        return x * self.conjugate(x)

    def differentiate(self, polynomial: fmpq_mpoly, i: int, j: int) -> fmpq_mpoly:
        """Return the derivative along dU = E_ij U, for which d(U+) = -U+ E_ij."""
        m, variable = self.modes, self.ring.gen
        u_terms = (polynomial.derivative(i * m + k) * variable(j * m + k) for k in range(m))
        v_terms = (polynomial.derivative((m + j) * m + k) * variable((m + i) * m + k) for k in range(m))
        return sum(u_terms, self.zero) - sum(v_terms, self.zero)


@dataclass(frozen=True)
class PolynomialMoments:
    """The Haar moments of a polynomial cost."""

    entries: UnitaryEntries
    cost: fmpq_mpoly

    @cached_property
    def mean(self) -> fmpq:
        """The mean cost E f."""
        return _compute_haar_mean(self.cost)

    @cached_property
    def variance(self) -> fmpq:
        """The variance E f^2 - (E f)^2."""
        return _compute_haar_mean(self.cost**2) - self.mean**2

    @cached_property
    def gradient_variance(self) -> fmpq:
        """The mean squared derivative, averaged over an orthonormal basis of generators."""
        entries, m = self.entries, self.entries.modes
        squares = (
            entries.compute_squared_modulus(entries.differentiate(self.cost, i, j))
            for i, j in product(range(m), repeat=2)
        )
        return _compute_haar_mean(sum(squares, entries.zero)) / m**2


def _compute_haar_mean(polynomial: fmpq_mpoly) -> fmpq:
    constant = polynomial(*[0] * polynomial.context().nvars())
    return constant + integrate_polynomial(polynomial - constant)


def compute_coincidence_moments(
    modes: int, *, means: Sequence[RationalNumber], numbers: Sequence[RationalNumber], pairs: Sequence[RationalNumber]
) -> PolynomialMoments:
    """Return the moments of <n0 n1> for Gaussian inputs, by Wick's theorem.

    Input k has <a> = means[k], and about that mean <a+ a> = numbers[k] and <a a> = pairs[k]. All are real.
    """
    entries = UnitaryEntries(modes)
    u, conjugate = entries.u, entries.conjugate
    a, b = (sum((u(i, k) * x for k, x in enumerate(means)), entries.zero) for i in (0, 1))
    pair = sum((u(0, k) * u(1, k) * x for k, x in enumerate(pairs)), entries.zero)

    def compute_correlation(i: int, j: int) -> fmpq_mpoly:
        return sum((conjugate(u(i, k)) * u(j, k) * x for k, x in enumerate(numbers)), entries.zero)

    direct = (compute_correlation(0, 0) + conjugate(a) * a) * (compute_correlation(1, 1) + conjugate(b) * b)
    exchanged = entries.compute_squared_modulus(
        compute_correlation(0, 1) + conjugate(a) * b
    ) + entries.compute_squared_modulus(pair + a * b)
    # all three pairings contain the term of the means
    return PolynomialMoments(entries, direct + exchanged - 2 * entries.compute_squared_modulus(a * b))
