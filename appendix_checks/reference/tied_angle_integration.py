"""Reference moments of a circuit with shared angles and one data angle x, by direct integration.

It extends the polynomial state of `angle_integration`. Each name has one pair of variables, the cosine and the sine
of its half angle, and a multiple of the angle comes from de Moivre's formula.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence

import sympy
from flint import fmpq, fmpq_mpoly

from appendix_checks.reference.angle_integration import CircuitState
from appendix_checks.reference.fock_space import FockPattern, multiply_factorials


class TiedCircuitReference:
    """A Fock state in a circuit whose angles are x and `free_names`, each of the latter uniform on [0, 2 pi)."""

    def __init__(self, pattern: FockPattern, free_names: Sequence[str]) -> None:
        names = [*free_names, "x", "x'"]
        self._state, self._free_names = CircuitState({pattern: 1}, angle_count=len(names)), free_names
        self._half_angles = {name: self._state.allocate_angle(1) for name in names}

    def apply_splitter(self, modes: Sequence[int], name: str, multiple: int = 1) -> None:
        """Apply a beam splitter by `multiple` times the angle `name`."""
        cosine, i_sine = self._expand_multiple(name, multiple)
        self._state.apply_matrix(modes, [[cosine, i_sine], [i_sine, cosine]])

    def apply_rotation(self, modes: Sequence[int], name: str, multiple: int = 1) -> None:
        """Apply a real rotation by `multiple` times the angle `name`."""
        cosine, i_sine = self._expand_multiple(name, 2 * multiple)
        self._state.apply_matrix(modes, [[cosine, self._state.i * i_sine], [-self._state.i * i_sine, cosine]])

    def apply_phase(self, mode: int, name: str, multiple: int = 1, sign: int = 1) -> None:
        """Apply `sign` times the phase of `multiple` times the angle `name`."""
        cosine, i_sine = self._expand_multiple(name, 2 * multiple)
        self._state.apply_matrix([mode], [[sign * (cosine + i_sine)]])

    def compute_moments(self, diagonal: Callable[[FockPattern], int]) -> dict[str, sympy.Expr]:
        """Return the moments of a diagonal observable, in z = exp(i x/2) and, at a second data point, z_prime."""
        state = self._state
        cost = state.reduce(state.compute_cost(lambda s, t: fmpq(diagonal(s) * (s == t), multiply_factorials(s))))
        second_point = dict(zip(map(str, self._half_angles["x"]), self._half_angles["x'"], strict=True))
        ring = cost.context()
        second_cost = cost.compose(*(second_point.get(str(x), x) for x in ring.gens()))
        moments = {
            "mean": self._integrate(cost),
            "variance": self._compute_covariance(cost, cost),
            "covariance at two data points": self._compute_covariance(cost, second_cost),
        }
        for name in self._free_names:
            c, s = self._half_angles[name]
            derivative = (c * cost.derivative(str(s)) - s * cost.derivative(str(c))) / 2
            moments[f"gradient variance of {name}"] = self._compute_covariance(derivative, derivative)
        return moments

    def _expand_multiple(self, name: str, multiple: int) -> tuple[fmpq_mpoly, fmpq_mpoly]:
        """Return the cosine, and i times the sine, of `multiple` times half the angle `name`."""
        (c, s), i = self._half_angles[name], self._state.i
        phase, conjugate = (c + i * s) ** abs(multiple), (c - i * s) ** abs(multiple)
        return (phase + conjugate) / 2, (phase - conjugate) / (2 if multiple > 0 else -2)

    def _compute_covariance(self, first: fmpq_mpoly, second: fmpq_mpoly) -> sympy.Expr:
        return sympy.expand(self._integrate(first * second) - self._integrate(first) * self._integrate(second))

    def _integrate(self, polynomial: fmpq_mpoly) -> sympy.Expr:
        """Return the mean over the free angles. The last four variables belong to the data, and remain."""
        groups: dict[tuple[int, ...], dict[tuple[int, ...], fmpq]] = defaultdict(dict)
        for exponents, c in self._state.reduce(polynomial).terms():
            groups[tuple(map(int, exponents[-4:]))][(*exponents[:-4], 0, 0, 0, 0)] = c
        factors = [f for z in sympy.symbols("z z_prime") for f in ((z + 1 / z) / 2, (z - 1 / z) / (2 * sympy.I))]
        terms = (
            sympy.Mul(
                self._state.integrate(polynomial.context().from_dict(group)), *map(pow, factors, powers, strict=True)
            )
            for powers, group in groups.items()
        )
        return sympy.expand(sympy.Add(*terms))
