"""Reference moments of a parametrised circuit, by direct integration over its angles.

The state is a polynomial in creation operators, whose coefficients are polynomials in the cosine and sine
of each half angle. Each circuit component is a substitution. The cost is then expanded, and its monomials
are integrated with the reduction formulas for cos^a sin^b.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import batched

import sympy
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from appendix_checks.reference.fock_space import FockPattern, multiply_factorials

type MatrixRows = Sequence[Sequence[fmpq_mpoly | fmpq | int]]


class CircuitState:
    """A state of fixed photon number, as a polynomial in creation operators. Each `apply_*` method mutates it."""

    def __init__(self, ket: Mapping[FockPattern, int], angle_count: int) -> None:
        """Start from `ket`, an unnormalised integer combination of products of creation operators."""
        self._modes = len(next(iter(ket)))
        self._ring = fmpq_mpoly_ctx.get([("a", self._modes), "i", ("x", 2 * angle_count)], "lex")
        self.i, *self._trig_variables = self._ring.gens()[self._modes :]
        self._ket = self._ring.from_dict({s + (0,) * (1 + 2 * angle_count): c for s, c in ket.items()})
        self._norm = sum(c * c * multiply_factorials(s) for s, c in ket.items())
        self._turns: list[int] = []

    def apply_matrix(self, modes: Sequence[int], rows: MatrixRows) -> None:
        """Apply the matrix with these `rows` to `modes`. Its column index is the input mode."""
        variables = self._ring.gens()
        images = list(variables)
        for column, mode in enumerate(modes):
            images[mode] = self._sum_polynomials(
                [variables[output_mode] * row[column] for output_mode, row in zip(modes, rows, strict=True)]
            )
        self._ket = self._ket.compose(*images) % (self.i**2 + 1)

    def apply_splitter(self, modes: Sequence[int], turns: int = 1) -> None:
        """Apply a beam splitter with a new angle, uniform on [0, 2 pi turns), to two `modes`."""
        c, s = self.allocate_angle(turns)
        self.apply_matrix(modes, [[c, self.i * s], [self.i * s, c]])

    def apply_rotation(self, modes: Sequence[int]) -> None:
        """Apply a real rotation with a new angle, uniform on [0, 2 pi), to two `modes`."""
        c, s = self.allocate_angle(1)
        self.apply_matrix(modes, [[c * c - s * s, -2 * c * s], [2 * c * s, c * c - s * s]])

    def apply_phase(self, mode: int) -> None:
        """Apply a phase shifter with a new angle, uniform on [0, 2 pi), to `mode`."""
        c, s = self.allocate_angle(1)
        self.apply_matrix([mode], [[(c + self.i * s) ** 2]])

    def compute_moments(self, entry: Callable[[FockPattern, FockPattern], int]) -> list[sympy.Expr]:
        """Return the mean, the variance and each gradient variance, for O = sum of entry(s, t) a+^s |0><0| a^t."""
        return self.compute_cost_moments(self.compute_cost(entry))

    def compute_cost(self, entry: Callable[[FockPattern, FockPattern], int | fmpq]) -> fmpq_mpoly:
        """Return the cost of O = sum of entry(s, t) a+^s |0><0| a^t, as a polynomial."""
        terms: dict[FockPattern, dict[FockPattern, fmpq]] = defaultdict(dict)
        for exponents, c in self._ket.terms():
            terms[tuple(map(int, exponents[: self._modes]))][(0,) * self._modes + exponents[self._modes :]] = c
        kets = {s: self._ring.from_dict(x) * multiply_factorials(s) for s, x in terms.items()}
        products = [self.conjugate(x) * y * entry(s, t) for s, x in kets.items() for t, y in kets.items()]
        return self._sum_polynomials(products) / self._norm

    def compute_cost_moments(self, cost: fmpq_mpoly) -> list[sympy.Expr]:
        """Return the mean, the variance and each gradient variance of the real polynomial `cost`."""
        cost = self.reduce(cost)
        return [self.integrate(cost), self._compute_variance(cost), *self.compute_gradient_variances(cost)]

    def get_amplitudes(self) -> list[fmpq_mpoly]:
        """Return the amplitude on each mode of a one-photon ket, which is a column of the circuit's matrix."""
        return [self._ket.derivative(mode) for mode in range(self._modes)]

    def conjugate(self, polynomial: fmpq_mpoly) -> fmpq_mpoly:
        """Return the complex conjugate."""
        return polynomial.compose(*(-x if x == self.i else x for x in self._ring.gens()))

    def reduce(self, polynomial: fmpq_mpoly) -> fmpq_mpoly:
        """Return the normal form modulo i^2 = -1 and cos^2 + sin^2 = 1."""
        polynomial %= self.i**2 + 1
        for cosine, sine in batched(self._trig_variables, 2, strict=True):
            polynomial %= cosine**2 + sine**2 - 1
        return polynomial

    def compute_gradient_variances(self, cost: fmpq_mpoly) -> list[sympy.Expr]:
        """Return the variance of the derivative of a real cost by each angle."""
        pairs = batched(self._trig_variables, 2, strict=True)
        return [
            self._compute_variance((c * cost.derivative(str(s)) - s * cost.derivative(str(c))) / 2) for c, s in pairs
        ]

    def _compute_variance(self, polynomial: fmpq_mpoly) -> sympy.Expr:
        return sympy.expand(self.integrate(polynomial * polynomial) - self.integrate(polynomial) ** 2)

    def _sum_polynomials(self, polynomials: list[fmpq_mpoly]) -> fmpq_mpoly:
        return sum(polynomials, self._ring.constant(0))

    def allocate_angle(self, turns: int) -> tuple[fmpq_mpoly, fmpq_mpoly]:
        """Return the variables for the cosine and the sine of half of the next unused angle."""
        self._turns.append(turns)
        return self._trig_variables[2 * len(self._turns) - 2], self._trig_variables[2 * len(self._turns) - 1]

    def integrate(self, polynomial: fmpq_mpoly) -> sympy.Expr:
        """Return the mean of a real polynomial over the angles."""
        coefficients_by_pi_power: dict[int, fmpq] = defaultdict(fmpq)
        for exponents, c in polynomial.terms():
            cosines, sines = (list(map(int, exponents[self._modes + start :: 2])) for start in (1, 2))
            means = map(_compute_trig_mean, cosines, sines, self._turns, strict=True)
            coefficients_by_pi_power[sum(b % 2 for b in sines)] += math.prod(means, start=c)
        return sympy.Add(
            *(sympy.Rational(int(c.p), int(c.q)) / sympy.pi**k for k, c in coefficients_by_pi_power.items())
        )


@cache
def _compute_trig_mean(a: int, b: int, turns: int) -> fmpq:
    """Return the mean of cos^a sin^b on [0, pi turns], times pi if b is odd, by the reduction formulas."""
    if a % 2 or (b % 2 and turns == 2):
        return fmpq(0)
    if a:
        return _compute_trig_mean(a - 2, b, turns) * (a - 1) / (a + b)
    return _compute_trig_mean(0, b - 2, turns) * (b - 1) / b if b > 1 else fmpq(1 + b)
