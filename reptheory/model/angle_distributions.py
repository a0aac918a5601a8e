"""The probability distributions of a circuit's free angles.

Each class is the one definition of its distribution: the exact engine reads its characteristic function, and the
samplers read its quantile function.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, final

import sympy
from flint import fmpq

from reptheory.errors import InputError, quote_value, validate_size
from reptheory.limits import MAX_FIXED_ANGLE, MAX_INVERSE_ANGLE_WIDTH, MAX_NORMAL_ANGLE_WIDTH

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

type FloatArray = NDArray[np.float64]

ROUNDED_DISTRIBUTION_PREFIX = "the moments of the angles "
"""The start of the entry of `Circuit.rounded` that names a distribution."""
EXACT_ENDPOINT_DIVISOR = 6
"""An interval has an exact characteristic function if its endpoints are multiples of pi over this number."""


@final
@dataclass(frozen=True)
class UniformAngles:
    """Independent angles, each uniform on one period: [0, 2 pi) for a phase, and [0, 2 pi turns) for a splitter.

    Examples
    --------
    >>> from reptheory import Circuit
    >>> Circuit.rectangular(3, 2).angles
    UniformAngles()
    """

    def __str__(self) -> str:
        return "uniform"

    def compute_phase_mean(self, frequency: int) -> fmpq:
        """Return the mean of exp(i F t/2) at F = `frequency` for an angle t of one turn, in units of i/pi for odd F."""
        return fmpq(2, frequency) if frequency % 2 else fmpq(int(frequency == 0))

    def compute_quantiles(self, probabilities: FloatArray, periods: FloatArray | float) -> FloatArray:
        """Return the inverse distribution function at `probabilities`, for angles with the given `periods`."""
        return probabilities * periods


@final
@dataclass(frozen=True)
class IntervalAngles:
    """Independent angles, each uniform from `start` to `stop`, in radians."""

    start: sympy.Expr
    stop: sympy.Expr

    def __post_init__(self) -> None:
        _validate_location_and_width(self, self.start, "upper endpoint minus its lower endpoint")

    def __str__(self) -> str:
        return f"uniform({self.start},{self.stop})"

    @property
    def width(self) -> sympy.Expr:
        """The length of the interval."""
        return self.stop - self.start

    @cached_property
    def has_exact_moments(self) -> bool:
        """Whether the characteristic function at each nonzero half-integer is a sum of square roots over pi."""
        return all((x * EXACT_ENDPOINT_DIVISOR / sympy.pi).is_Integer for x in (self.start, self.stop))

    def compute_characteristic(self, frequency: sympy.Rational) -> tuple[sympy.Expr, sympy.Expr]:
        """Return the means of cos(w t) and sin(w t) at w = `frequency`, which is not 0."""
        half_range = frequency * self.width / 2
        return _apply_phase(sympy.sin(half_range) / half_range, frequency * (self.start + self.stop) / 2)

    def compute_quantiles(self, probabilities: FloatArray, periods: FloatArray | float) -> FloatArray:
        """Return the inverse distribution function at `probabilities`."""
        return float(self.start) + float(self.width) * probabilities


@final
@dataclass(frozen=True)
class NormalAngles:
    """Independent normal angles with the mean `centre` and the standard deviation `width`, in radians."""

    centre: sympy.Expr
    width: sympy.Expr

    def __post_init__(self) -> None:
        _validate_location_and_width(self, self.centre, "standard deviation")
        hint = "So wide a normal angle is practically uniform: use 'uniform'."
        validate_size(int(sympy.ceiling(self.width)), MAX_NORMAL_ANGLE_WIDTH, f"The standard deviation of {self}", hint)

    def __str__(self) -> str:
        return f"normal({self.centre},{self.width})"

    def compute_characteristic(self, frequency: sympy.Rational) -> tuple[sympy.Expr, sympy.Expr]:
        """Return the means of cos(w t) and sin(w t) at w = `frequency`."""
        return _apply_phase(sympy.exp(-((self.width * frequency) ** 2) / 2), frequency * self.centre)

    def compute_quantiles(self, probabilities: FloatArray, periods: FloatArray | float) -> FloatArray:
        """Return the inverse distribution function at `probabilities`."""
        from scipy.special import ndtri

        return float(self.centre) + float(self.width) * ndtri(probabilities.clip(2.0**-54))  # ndtri(0) is infinite


@final
@dataclass(frozen=True)
class BetaAngles:
    """Independent angles, each pi times a Beta(1/2, 1/2) variable, which concentrates near 0 and pi."""

    width = sympy.pi

    def __str__(self) -> str:
        return "beta"

    def compute_characteristic(self, frequency: sympy.Rational) -> tuple[sympy.Expr, sympy.Expr]:
        """Return the means of cos(w t) and sin(w t) at w = `frequency`."""
        return _apply_phase(sympy.besselj(0, frequency * sympy.pi / 2), frequency * sympy.pi / 2)

    def compute_quantiles(self, probabilities: FloatArray, periods: FloatArray | float) -> FloatArray:
        """Return the inverse distribution function at `probabilities`."""
        import numpy as np

        return np.pi * np.sin(np.pi / 2 * probabilities) ** 2


@final
@dataclass(frozen=True)
class ArcsinAngles:
    """Independent angles t from 0 to pi/2, each with a uniform sin(t)^2."""

    width = sympy.pi / 2

    def __str__(self) -> str:
        return "arcsin"

    def compute_characteristic(self, frequency: sympy.Rational) -> tuple[sympy.Expr, sympy.Expr]:
        """Return the means of cos(w t) and sin(w t) at w = `frequency`."""
        phase = frequency * sympy.pi / 4
        return _apply_phase(sympy.pi / 4 if abs(frequency) == 2 else 4 * sympy.cos(phase) / (4 - frequency**2), phase)

    def compute_quantiles(self, probabilities: FloatArray, periods: FloatArray | float) -> FloatArray:
        """Return the inverse distribution function at `probabilities`."""
        import numpy as np

        return np.arcsin(np.sqrt(probabilities))


NonuniformAngles = IntervalAngles | NormalAngles | BetaAngles | ArcsinAngles
"""A distribution other than the uniform one on a full period."""
SingleDistribution = UniformAngles | NonuniformAngles


@final
@dataclass(frozen=True)
class PerParameterAngles:
    """Independent angles with their own distributions. A parameter that `distributions` omits is uniform."""

    distributions: tuple[tuple[str, NonuniformAngles], ...]
    text: str = field(default="", compare=False)
    """A short description for reports. The default lists every parameter."""

    def __str__(self) -> str:
        return self.text or "; ".join(f"{name}={distribution}" for name, distribution in self.distributions)


AngleDistribution = SingleDistribution | PerParameterAngles


def assign_distributions(angles: AngleDistribution, names: tuple[str, ...]) -> dict[str, NonuniformAngles]:
    """Return the distribution of each parameter in `names` that is not uniform on its full period."""
    if not isinstance(angles, PerParameterAngles):
        return dict.fromkeys(names, angles) if isinstance(angles, NonuniformAngles) else {}
    if unknown_names := sorted(dict(angles.distributions).keys() - set(names)):
        raise InputError(f"`angles` names {quote_value(unknown_names[0])}, which is not a free angle of the circuit.")
    return dict(angles.distributions)


def merge_distributions(distributions: dict[str, NonuniformAngles], names: tuple[str, ...]) -> AngleDistribution:
    """Return the simplest value that gives the parameters `names` their `distributions`, and the others uniform."""
    if not distributions:
        return UniformAngles()
    if distributions.keys() == set(names) and len(set(distributions.values())) == 1:
        return distributions[names[0]]
    return PerParameterAngles(tuple(distributions.items()))


def _apply_phase(amplitude: sympy.Expr, phase: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
    """Return the real and imaginary parts of `amplitude` times exp(i `phase`)."""
    return amplitude * sympy.cos(phase), amplitude * sympy.sin(phase)


def _validate_location_and_width(angles: IntervalAngles | NormalAngles, location: sympy.Expr, width_name: str) -> None:
    """Raise InputError unless `location` is real and the width of `angles` is positive, both within their limits."""
    if not (location.is_real and angles.width.is_real):
        raise InputError(f"The arguments of the distribution {quote_value(str(angles))} must be real numbers.")
    if not angles.width.is_positive:
        raise InputError(
            f"The width of {quote_value(str(angles))}, its {width_name}, is {angles.width}, but it must be positive."
            " For a constant angle, use a fixed component."
        )
    validate_size(
        int(sympy.ceiling(abs(location) + angles.width)), MAX_FIXED_ANGLE, "The size of an angle", "Use radians."
    )
    validate_size(
        int(sympy.ceiling(1 / angles.width)),
        MAX_INVERSE_ANGLE_WIDTH,
        "The inverse width of `angles`",
        "Use a larger width.",
    )
