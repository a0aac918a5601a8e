"""The domain of a statement: integer and real symbols that satisfy a list of bounds.

The integer points are covered by disjoint cones. Each real symbol is parametrised by a positive one, so
every sign query reduces to the signs of polynomials on cones.
"""

import heapq
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice, product

from flint import fmpq

from reptheory.exact.hypergeometric_sums import Argument
from reptheory.exact.rational_functions import RationalFunction, make_symbol
from reptheory.limits import MAX_CANDIDATE_POINTS
from reptheory.model.scope import ComparisonOperator, Scope, SizeBound
from reptheory.proofs.cones import Cone
from reptheory.proofs.linear_forms import LinearForm, is_linear
from reptheory.proofs.polynomial_signs import ANY_SIGN, SignSet, compute_polynomial_signs
from reptheory.proofs.step_budget import StepBudget, UndecidedError

ALLOWED_SIGNS: dict[str, SignSet] = {
    "==": frozenset({0}),
    "!=": frozenset({-1, 1}),
    ">=": frozenset({0, 1}),
    ">": frozenset({1}),
    "<=": frozenset({-1, 0}),
    "<": frozenset({-1}),
}
"""The signs of left - right at which each relation holds."""
_QUERY_STEPS = 100_000
_REAL_SAMPLE_VALUES = [
    fmpq(*x) for x in ((0, 1), (1, 1), (2, 1), (-1, 1), (1, 2), (3, 1), (-2, 1), (7, 3), (-5, 7), (101, 1))
]


@dataclass(frozen=True)
class Region:
    """The points that satisfy the bounds of `scope`, with integer values for `integer_symbols`.

    A predicate that returns True has proved its claim; False means only that it found no proof. A bound that
    the proofs cannot use, such as m >= n^2, is ignored by them, so they then cover a superset of the region.

    Parameters
    ----------
    scope : Scope
        The bounds on the symbols.
    integer_symbols : iterable of str
        The symbols that are integers, of either sign. All other symbols are real.

    Examples
    --------
    >>> n, k = make_symbol("n"), make_symbol("k")
    >>> region = Region(Scope((SizeBound(n, ">=", 1),)), {"n"}).add_index("k", 0, n / 2)
    >>> region.is_non_negative(n - k - 1), region.is_nonzero(n - 2*k)
    (True, False)
    >>> region.find_constant_sign((k - n) / (n**2 - 3*n + 3))
    -1
    >>> list(islice(region.iter_points(), 3))
    [{'k': 0, 'n': 1}, {'k': 0, 'n': 2}, {'k': 0, 'n': 3}]
    """

    scope: Scope
    integer_symbols: frozenset[str]

    def __init__(self, scope: Scope, integer_symbols: Iterable[str]) -> None:
        object.__setattr__(self, "scope", scope)
        object.__setattr__(self, "integer_symbols", frozenset(integer_symbols))

    def restrict(self, left: Argument, relation: ComparisonOperator, right: Argument = 0) -> Region:
        """Return the subregion on which `left relation right` also holds."""
        return Region(Scope((*self.scope.bounds, SizeBound(left, relation, right))), self.integer_symbols)

    def restrict_to_point(self, point: Mapping[str, Argument]) -> Region:
        """Return the subregion on which the symbols of `point` have the values of `point`."""
        bounds = (SizeBound(make_symbol(name), "==", value) for name, value in point.items())
        return Region(Scope((*self.scope.bounds, *bounds)), self.integer_symbols) if point else self

    def add_index(self, name: str, lower: Argument, upper: Argument) -> Region:
        """Return the region with a new integer symbol `name` from `lower` to `upper`, which may be fractions."""
        if name in self.symbols:
            raise ValueError(f"The region already has a symbol {name}.")
        return (
            Region(self.scope, self.integer_symbols | {name})
            .restrict(make_symbol(name), ">=", lower)
            .restrict(make_symbol(name), "<=", upper)
        )

    @cached_property
    def symbols(self) -> frozenset[str]:
        """The integer symbols, and the real symbols that occur in a bound."""
        return self.integer_symbols.union(*(difference.symbols for difference, _ in self._sign_conditions))

    def compute_signs(self, value: Argument) -> SignSet:
        """Return a superset of the signs of `value` on the region; all three if `value` may have a pole."""
        function, budget = RationalFunction.from_value(value), StepBudget(_QUERY_STEPS)
        try:
            denominator_signs = self._compute_polynomial_signs(RationalFunction(function.denominator), budget)
            if 0 in denominator_signs:
                return ANY_SIGN
            if len(denominator_signs) > 1:
                return self._compute_polynomial_signs(
                    RationalFunction(function.numerator * function.denominator), budget
                )
            return frozenset(
                x * y
                for x in self._compute_polynomial_signs(RationalFunction(function.numerator), budget)
                for y in denominator_signs
            )
        except UndecidedError, ZeroDivisionError:
            return ANY_SIGN

    def restrict_to_cone(self, cone: Cone) -> Region:
        """Return the region for sign queries on `cone`, a cone in all the integer symbols.

        Only the bounds that contain no integer symbol are retained.
        """
        bounds = zip(self.scope.bounds, self._sign_conditions, strict=True)
        region = Region(
            Scope(tuple(bound for bound, (difference, _) in bounds if not difference.symbols & self.integer_symbols)),
            self.integer_symbols,
        )
        vars(region)["cones"] = [cone]
        return region

    def is_non_negative(self, value: Argument) -> bool:
        """Return whether `value` is proved to be defined and >= 0 on the whole region."""
        return -1 not in self.compute_signs(value)

    def is_nonzero(self, value: Argument) -> bool:
        """Return whether `value` is proved to be defined and nonzero on the whole region."""
        function = RationalFunction.from_value(value)
        factors = (
            factor for polynomial in (function.numerator, function.denominator) for factor, _ in polynomial.factor()[1]
        )
        return bool(function) and all(0 not in self.compute_signs(RationalFunction(factor)) for factor in factors)

    def find_constant_sign(self, value: Argument) -> int | None:
        """Return 1, 0 or -1 if `value` is proved to have that sign on the whole region, and else None."""
        signs = self.compute_signs(value)
        return min(signs) if len(signs) == 1 else None

    def iter_points(
        self, parameters: Iterable[str] = (), max_candidates: int = MAX_CANDIDATE_POINTS
    ) -> Iterator[dict[str, int | fmpq]]:
        """Yield finitely many points, ordered by the sum of the absolute values of the integer symbols.

        Parameters
        ----------
        parameters : iterable of str
            Further real symbols. Every real symbol takes a few simple values at each integer point.
        max_candidates : int
            The largest number of points that are tested against the bounds.
        """
        real_symbols = sorted(self.symbols.union(parameters) - self.integer_symbols)
        candidates = (
            point
            for integer_point in self._iter_integer_points()
            for point in self._iter_real_samples(dict(integer_point), real_symbols)
        )
        return filter(self.contains, islice(candidates, max_candidates))

    def contains(self, point: dict[str, int | fmpq]) -> bool:
        """Return whether `point`, which has integers for the integer symbols, satisfies every bound."""
        try:
            values = [(x.substitute(point).constant, signs) for x, signs in self._sign_conditions]
        except ZeroDivisionError:
            return False
        return all(x is not None and (x > 0) - (x < 0) in signs for x, signs in values)

    @cached_property
    def cones(self) -> list[Cone]:
        """Disjoint cones that cover the integer points. Raises UndecidedError if there are too many."""
        budget = StepBudget(_QUERY_STEPS)
        cones = _decompose_into_cones(self.integer_symbols, self._integer_constraints, budget)
        for difference, signs in self._sign_conditions:
            if signs == ALLOWED_SIGNS["!="] and is_linear(difference) and difference.symbols <= self.integer_symbols:
                form = LinearForm.from_polynomial(difference)
                cones = [
                    subcone
                    for cone in cones
                    for signed_form in (form, -form)
                    for subcone in cone.restrict_to_non_negative(_to_strict_constraint(signed_form), budget)
                ]
        return cones

    def project_onto(self, names: Iterable[str]) -> list[Cone]:
        """Return cones that cover the values of the integer symbols in `names` (Fourier-Motzkin elimination)."""
        retained_symbols = self.integer_symbols.intersection(names)
        forms = set(self._integer_constraints)
        budget = StepBudget(_QUERY_STEPS)
        if retained_symbols == self.integer_symbols:
            return self.cones
        for name in sorted(self.integer_symbols - retained_symbols):
            budget.charge(len(forms) ** 2)
            lower_bounds, upper_bounds = (
                [x / (sign * x.get_coefficient(name)) for x in forms if sign * x.get_coefficient(name) > 0]
                for sign in (1, -1)
            )
            forms = {x for x in forms if not x.get_coefficient(name)} | {
                x + y for x in lower_bounds for y in upper_bounds
            }
        return _decompose_into_cones(retained_symbols, sorted(forms), budget)

    def __str__(self) -> str:
        domains = (("integers", self.integer_symbols), ("real", self.symbols - self.integer_symbols))
        parts = [f"{domain} {', '.join(sorted(names))}" for domain, names in domains if names]
        return " and ".join(parts) + (f" with {self.scope}" if self.scope else "")

    @cached_property
    def _sign_conditions(self) -> list[tuple[RationalFunction, SignSet]]:
        """Each bound as the difference of its sides, with the signs that it allows for that difference."""
        return [
            (RationalFunction.from_value(bound.left) - bound.right, ALLOWED_SIGNS[bound.relation])
            for bound in self.scope.bounds
        ]

    @cached_property
    def _integer_constraints(self) -> list[LinearForm]:
        """The linear bounds on integer symbols, each as a form that is constrained to be >= 0."""
        forms: list[LinearForm] = []
        for difference, signs in self._sign_conditions:
            if is_linear(difference) and difference.symbols <= self.integer_symbols:
                signed_forms = [LinearForm.from_polynomial(difference) * sign for sign in (1, -1) if -sign not in signs]
                forms += signed_forms if 0 in signs else map(_to_strict_constraint, signed_forms)
        return forms

    def _compute_polynomial_signs(self, polynomial: RationalFunction, budget: StepBudget) -> SignSet:
        """Return a superset of the signs of `polynomial`, replacing each real symbol by a positive one."""
        signs = ANY_SIGN
        for difference, allowed_signs in self._sign_conditions if polynomial else ():
            if difference and (ratio := (polynomial / difference).constant) is not None:
                signs &= frozenset(x if ratio > 0 else -x for x in allowed_signs)
        real_symbols = [name for name in polynomial.symbols - self.integer_symbols if not name.startswith("+")]
        computed_signs: set[int] = set()
        if real_symbols:
            for image in self._parametrise_real_symbol(name := max(real_symbols)):
                # the denominator, a power of 1 + t with t > 0, is positive
                value = polynomial.substitute({name: image})
                computed_signs |= self._compute_polynomial_signs(RationalFunction(value.numerator), budget)
        else:
            computed_signs.update(
                *(compute_polynomial_signs(polynomial.numerator, cone, budget) for cone in self.cones)
            )
        content, factors = polynomial.numerator.factor() if real_symbols and len(computed_signs) > 1 else (fmpq(0), [])
        if sum(multiplicity for _, multiplicity in factors) > 1:
            product_signs = {1 if content > 0 else -1}
            for factor, multiplicity in factors:
                product_signs = {
                    x * y**multiplicity
                    for y in self._compute_polynomial_signs(RationalFunction(factor), budget)
                    for x in product_signs
                }
            computed_signs &= product_signs
        return signs & computed_signs

    def _find_real_endpoints(self, name: str, side: int) -> list[tuple[RationalFunction, bool]]:
        """Return the lower (`side` 1) or upper (`side` -1) bounds of the real symbol `name`.

        Each is an (endpoint, is_closed) pair. An endpoint contains only integer symbols and real symbols that
        sort before `name`.
        """
        endpoints = []
        for difference, signs in self._sign_conditions:
            if is_linear(difference) and max(difference.symbols - self.integer_symbols, default="") == name:
                form = LinearForm.from_polynomial(difference)
                if (-side if form.get_coefficient(name) > 0 else side) not in signs:
                    endpoints.append(
                        (
                            (LinearForm.from_symbol(name) - form / form.get_coefficient(name)).to_rational_function(),
                            0 in signs,
                        )
                    )
        return endpoints

    def _parametrise_real_symbol(self, name: str) -> list[RationalFunction]:
        """Return expressions in one positive symbol that together take every value of the real symbol `name`."""
        t = make_symbol("+" + name)
        lower = self._find_real_endpoints(name, 1)[-1:]
        upper = self._find_real_endpoints(name, -1)[-1:]
        closed_endpoints = [endpoint for endpoint, is_closed in lower + upper if is_closed]
        if lower and upper:
            return [(lower[0][0] + upper[0][0] * t) / (1 + t), *closed_endpoints]
        if lower or upper:
            return [lower[0][0] + t if lower else upper[0][0] - t, *closed_endpoints]
        return [t, -t, t * 0]

    def _iter_integer_points(self) -> Iterator[dict[str, int]]:
        """Yield the lattice points of the cones by best-first search on the sum of their absolute values."""
        names, tie_breaker = sorted(self.integer_symbols), count()
        heap: list[tuple[int, list[int], int, Cone]] = []

        def push_cone(cone: Cone) -> None:
            values = [cone.origin[name] for name in names]
            heapq.heappush(heap, (sum(map(abs, values)), values, next(tie_breaker), cone))

        for cone in self.cones:
            push_cone(cone)
        while heap:
            _, values, _, cone = heapq.heappop(heap)
            yield dict(zip(names, values, strict=True))
            for axis, ray in enumerate(cone.rays):
                push_cone(Cone(cone.origin, cone.rays[axis:]).translate(ray))

    def _iter_real_samples(
        self, point: dict[str, int | fmpq], real_symbols: list[str]
    ) -> Iterator[dict[str, int | fmpq]]:
        """Extend the integer `point` by sample values of `real_symbols`, mapped into their intervals."""
        for sample_values in _list_sample_tuples(len(real_symbols)):
            sample = dict(point)
            for name, x in zip(real_symbols, sample_values, strict=True):
                lower_bounds, upper_bounds = (
                    [
                        endpoint.substitute(sample).constant or fmpq(0)
                        for endpoint, _ in self._find_real_endpoints(name, side)
                    ]
                    for side in (1, -1)
                )
                if lower_bounds and upper_bounds:
                    sample[name] = max(lower_bounds) + (min(upper_bounds) - max(lower_bounds)) * (
                        1 if x == -1 else abs(x) / (1 + abs(x))
                    )
                else:
                    sample[name] = (
                        max(lower_bounds) + abs(x)
                        if lower_bounds
                        else min(upper_bounds) - abs(x)
                        if upper_bounds
                        else x
                    )
            yield sample


def _list_sample_tuples(length: int) -> list[tuple[fmpq, ...]]:
    """Return tuples of `length` sample values: first those with equal entries, then some with unequal ones."""
    strides = range(min(length, 3)) if length > 1 else [0]
    index_tuples = (
        tuple((start + stride * i) % len(_REAL_SAMPLE_VALUES) for i in range(length))
        for stride, start in product(strides, range(len(_REAL_SAMPLE_VALUES)))
    )
    return [tuple(_REAL_SAMPLE_VALUES[i] for i in indices) for indices in dict.fromkeys(index_tuples)]


def _to_strict_constraint(form: LinearForm) -> LinearForm:
    """Return a form that is >= 0 at exactly the integer points at which `form` > 0."""
    form = form.to_primitive()
    return LinearForm(form.coefficients, -(-form.constant // 1) - 1)


def _decompose_into_cones(names: frozenset[str], forms: list[LinearForm], budget: StepBudget) -> list[Cone]:
    """Return disjoint cones for the integer points in the variables `names` at which all `forms` are >= 0.

    Variables are added one at a time, each starting at a lower bound if it has one.
    """
    forms = [form.normalize_inequality() for form in forms]
    cones, added_names = [Cone({})], set[str]()
    while True:
        for form in [x for x in forms if x.symbols <= added_names]:
            cones = [subcone for cone in cones for subcone in cone.restrict_to_non_negative(form, budget)]
            forms.remove(form)
        if added_names == names:
            return cones
        lower_bounds = [
            (name, x)
            for x in forms
            for name in x.symbols - added_names
            if x.symbols - added_names == {name} and x.get_coefficient(name) == 1
        ]
        if lower_bounds:
            name, form = min(lower_bounds, key=lambda bound: (-len(bound[1].coefficients), bound[1].constant, bound[0]))
            cones = [cone.add_variable(name, LinearForm.from_symbol(name) - form) for cone in cones]
        else:
            name = min(names - added_names)
            budget.charge(20 * len(cones))
            cones = [
                subcone
                for x in cones
                for subcone in (x.add_variable(name, LinearForm()), x.add_variable(name, LinearForm() - 1, -1))
            ]
        added_names.add(name)
