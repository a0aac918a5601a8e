"""Sample points between the real roots of a rational function, where a fixed list of samples can miss a sign."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, pairwise
from typing import cast

from flint import acb, fmpq, fmpq_poly

from reptheory.exact.domains import Surd
from reptheory.exact.rational_functions import RationalFunction
from reptheory.proofs.point_evaluation import substitute_surd_with_budget
from reptheory.proofs.regions import Region
from reptheory.proofs.step_budget import StepBudget

_MAX_BASE_POINTS = 30
_MAX_BASE_CANDIDATES = 500
_MAX_SAMPLED_DEGREE = 40


def sample_between_roots(value: Surd, region: Region, budget: StepBudget) -> Iterator[dict[str, int | fmpq]]:
    """Yield points of `region` that move one real symbol into each interval between the roots of `value`.

    The roots of the bounds also end an interval. A rational root is a sample too, for strict inequalities.

    >>> from reptheory.exact.domains import make_symbol
    >>> from reptheory.model.scope import Scope
    >>> x = make_symbol("x")
    >>> points = sample_between_roots(Surd.from_value(x**2 - 2), Region(Scope(), ()), StepBudget())
    >>> [point["x"] for point in points]
    [-3, 0, 3]
    """
    real_symbols = sorted(value.symbols - region.integer_symbols)
    values = [
        value,
        *(Surd.from_value(RationalFunction.from_value(bound.left) - bound.right) for bound in region.scope.bounds),
    ]
    visited = set()
    for point in islice(
        region.iter_points(value.symbols, _MAX_BASE_CANDIDATES), _MAX_BASE_POINTS if real_symbols else 0
    ):
        for name in real_symbols:
            fixed_values = {other_name: x for other_name, x in point.items() if other_name != name}
            if (line := (name, *fixed_values.items())) in visited:
                continue
            visited.add(line)
            with suppress(ZeroDivisionError):
                product = fmpq_poly([1])
                for part in values:
                    if (
                        isinstance(
                            function := substitute_surd_with_budget(part, fixed_values, budget).root_free_value,
                            RationalFunction,
                        )
                        and function
                    ):
                        product = math.prod(function.to_univariate(), start=product)
                if 0 < product.degree() <= _MAX_SAMPLED_DEGREE:
                    budget.charge(20 * product.degree() ** 2)
                    yield from filter(region.contains, (point | {name: x} for x in _sample_root_intervals(product)))


def _sample_root_intervals(polynomial: fmpq_poly) -> list[fmpq]:
    """Return a simple rational number in each interval between the real roots, and then the rational roots."""
    roots = []
    for root, _ in cast(list[tuple[acb, int]], polynomial.complex_roots()):
        if root.imag.is_zero():
            mantissa, exponent = root.real.mid().man_exp()
            roots.append(mantissa * fmpq(2) ** int(exponent))
    if not (roots := sorted(set(roots))):
        return []
    interior_samples = [_find_simple_rational(lower, upper) for lower, upper in pairwise(roots)]
    return [
        fmpq(roots[0].floor() - 1),
        *interior_samples,
        fmpq(roots[-1].ceil() + 1),
        *(x for x, _ in polynomial.roots()),
    ]


def _find_simple_rational(lower: fmpq, upper: fmpq) -> fmpq:
    """Return a dyadic rational with a small denominator in the middle half of the interval."""
    margin, denominator = (upper - lower) / 4, 1
    while (candidate := fmpq(((lower + margin) * denominator).ceil(), denominator)) > upper - margin:
        denominator *= 2
    return candidate
