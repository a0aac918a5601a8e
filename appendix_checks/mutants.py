"""Mutants: copies of the implementation with one small, plausible error. A check must refute each of its mutants."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from appendix_checks.implementation import Implementation
from reptheory.algebra.operator_symbols import DifferentiablePolynomial
from reptheory.exact.domains import Surd, count_multisets, power


class Mutant(NamedTuple):
    """A description of an error, and the function that introduces it into an `Implementation`."""

    name: str
    apply: Callable[[Implementation], Implementation]


def replace_fields(name: str, **fields: object) -> Mutant:
    """Return the mutant called `name` in which the given `fields` of the implementation have other values."""
    return Mutant(name, lambda implementation: replace(implementation, **fields))  # type: ignore[arg-type]


def wrap_result(name: str, field: str, transform: Callable[..., object]) -> Mutant:
    """Return the mutant called `name` in which the function `field` returns transform(result, *args, **kwargs)."""

    def apply(implementation: Implementation) -> Implementation:
        original = getattr(implementation, field)
        replacement = {field: lambda *args, **kwargs: transform(original(*args, **kwargs), *args, **kwargs)}
        return replace_fields(name, **replacement).apply(implementation)

    return Mutant(name, apply)


def _add_first_mode_term[P: DifferentiablePolynomial](image: P, x: P) -> P:
    """Return `image`, which is L(x), plus a second copy of the term of mode 0."""
    return image + x.derivative(0).derivative(x.context().nvars() // 2)


UNEVEN_LOWERING = wrap_result("$L$ counts mode 0 twice", "apply_lowering", _add_first_mode_term)
DOUBLE_RAISING = wrap_result("$R$ is doubled", "apply_raising", lambda image, x: image * 2)
GRADING_WITHOUT_M = wrap_result("$H = 2n$", "grading_value", lambda value, m, n: value - m)
LADDER_OFF_BY_ONE = wrap_result("$RL = (n-k)(n+k+m)$", "ladder_value", lambda value, k, m, n: value + n - k)
CASIMIR_OFF_BY_ONE = wrap_result("$c_k = 2k(k+m)$", "casimir_value", lambda value, k, m: value + 2 * k)
CASIMIR_PLUS_ONE = wrap_result("$c_k$ is 1 too large", "casimir_value", lambda value, k, m: value + 1)
FULL_SPACE_DIMENSION = replace_fields(
    r"$d_k = \binom{m+k-1}{k}^2$",
    dimension=lambda k, m: count_multisets(m, k) ** 2,
    moment_term=lambda state, observable, k, m: state * observable / count_multisets(m, k) ** 2,
)
UNSIGNED_COEFFICIENTS = wrap_result(
    "$b(k,r)$ has no sign", "projector_term", lambda b, k, r, m, n: b * power(-1, k + r)
)
SUM_FROM_ZERO = replace_fields("the sum starts at $k = 0$", variance=lambda total: total(lambda k: 1, 0))
SUM_FROM_TWO = replace_fields("the sum starts at $k = 2$", variance=lambda total: total(lambda k: 1, 2))
NO_GENERATOR_COUNT = wrap_result("the factor $1/m^2$ is missing", "gradient_variance", lambda x, total, m: x * m**2)
GRADIENT_OFF_BY_ONE = replace_fields(
    "$c_k = 2k(k+m)$", gradient_variance=lambda total, m: total(lambda k: Surd.from_value(2 * k * (k + m)) / m**2, 1)
)
