"""Averages of the cost polynomials of `optical_model`, over the Haar measure or over the angles of a circuit."""

import math
from collections.abc import Callable
from itertools import product

import sympy
from flint import fmpq_mpoly

from appendix_checks.reference.angle_integration import CircuitState
from appendix_checks.reference.optical_model import ENTRIES, MODES, reduce_imaginary


class HaarIntegrator:
    """Haar integration column by column: each is uniform on the unit sphere orthogonal to the remaining columns.

    Examples
    --------
    >>> HaarIntegrator().integrate(ENTRIES.u(0, 0) * ENTRIES.v(0, 0), ENTRIES.u(1, 1) * ENTRIES.v(1, 1))
    1/15
    """

    def integrate(self, *costs: fmpq_mpoly) -> sympy.Expr:
        """Return the mean of a product of real costs."""
        polynomial = reduce_imaginary(math.prod(costs, start=ENTRIES.zero + 1))
        degrees = polynomial.degrees()  # the variable u(row, column) has the index row * MODES + column
        columns = sorted({index % MODES for index in range(2 * MODES**2) if degrees[index] > 0})
        while columns:
            polynomial = _integrate_column(polynomial, columns.pop(), columns)
        return sympy.Rational(str(polynomial))

    def compute_gradient_variances(self, cost: fmpq_mpoly) -> list[sympy.Expr]:
        """Return Eq. (5) as the only item: by parts, it is the mean of the cost times its Laplacian, over m^2."""
        terms = (
            ENTRIES.differentiate(ENTRIES.differentiate(cost, i, j), j, i) for i, j in product(range(MODES), repeat=2)
        )
        return [self.integrate(cost, sum(terms, ENTRIES.zero)) / MODES**2]


def _integrate_column(polynomial: fmpq_mpoly, column: int, other_columns: list[int]) -> fmpq_mpoly:
    """Apply Wick's theorem with the projector orthogonal to `other_columns`, and divide by the radial moments."""
    u, v, rows = ENTRIES.u, ENTRIES.v, range(MODES)
    origin: dict[str | int, int] = {f"{letter}{row}_{column}": 0 for letter in "uv" for row in rows}
    result, degree = ENTRIES.zero, 0
    while polynomial != 0:
        result += polynomial.subs(origin)
        u_derivatives = [polynomial.derivative(f"u{row}_{column}") for row in rows]
        contracted = sum((u_derivatives[row].derivative(f"v{row}_{column}") for row in rows), ENTRIES.zero)
        for other in other_columns:
            directional_derivative = sum((u_derivatives[row] * u(row, other) for row in rows), ENTRIES.zero)
            contracted -= sum(
                (directional_derivative.derivative(f"v{row}_{column}") * v(row, other) for row in rows), ENTRIES.zero
            )
        polynomial = contracted / ((degree + 1) * (MODES - len(other_columns) + degree))
        degree += 1
    return result


class CircuitIntegrator:
    """Integration over a circuit's angles, after its matrix is substituted for U."""

    def __init__(self, apply_circuit: Callable[[CircuitState], None], angle_count: int) -> None:
        photons = [CircuitState({tuple(int(i == j) for i in range(MODES)): 1}, angle_count) for j in range(MODES)]
        for photon in photons:
            apply_circuit(photon)
        self._angles = photons[0]
        entries = [x for row in zip(*(photon.get_amplitudes() for photon in photons), strict=True) for x in row]
        self._values = [*entries, *map(self._angles.conjugate, entries)]
        self._values += [self._angles.i] * (ENTRIES.ring.nvars() - len(self._values))  # a cost has no entry of X
        self._substituted: dict[str, fmpq_mpoly] = {}

    def integrate(self, *costs: fmpq_mpoly) -> sympy.Expr:
        """Return the mean of a product of real costs."""
        return self._angles.integrate(math.prod(map(self._substitute, costs), start=self._angles.i**0))

    def compute_gradient_variances(self, cost: fmpq_mpoly) -> list[sympy.Expr]:
        """Return the variance of the derivative by each angle."""
        return self._angles.compute_gradient_variances(self._substitute(cost))

    def _substitute(self, cost: fmpq_mpoly) -> fmpq_mpoly:
        if (key := str(cost)) not in self._substituted:  # polynomials are not hashable
            self._substituted[key] = self._angles.reduce(cost.compose(*self._values, ctx=self._angles.i.context()))
        return self._substituted[key]
