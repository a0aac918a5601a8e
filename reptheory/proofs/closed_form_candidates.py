"""Candidates for the closed form of a sum. They are untrusted: `summation` proves each before using it.

A candidate is Gosper's antidifference evaluated at the limits, or the hypergeometric solution of the
first-order recurrences that Zeilberger's algorithm finds. It is then simplified, so that it is defined on
as much of the region as possible.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

from reptheory.exact.gamma_normal_form import sum_exponents
from reptheory.exact.hypergeometric_sums import (
    Coefficient,
    binomial,
    find_discrete_symbols,
    get_free_symbols,
    sum_exact,
)
from reptheory.exact.rational_functions import RationalFunction
from reptheory.proofs.boundary_terms import compute_boundary_limits
from reptheory.proofs.cones import Cone, split_into_cases
from reptheory.proofs.gamma_sums import GammaSum, collect_similar_sums
from reptheory.proofs.gamma_terms import (
    MINUS_ONE,
    ONE,
    GammaTerm,
    list_rising_factors,
    multiply_linear_factors,
    shift_rational_function,
)
from reptheory.proofs.identities import IdentityProver
from reptheory.proofs.linear_forms import LinearForm
from reptheory.proofs.point_evaluation import substitute_with_budget
from reptheory.proofs.regions import Region
from reptheory.proofs.step_budget import UndecidedError
from reptheory.proofs.zeilberger import find_telescoper

_MAX_SEARCH_SHIFT = 4


class CandidateGenerator:
    """Generates closed-form candidates for a value from its expansion on a cone of maximal dimension.

    `discrete_symbols` names further symbols that are treated as integers instead of generic.
    """

    def __init__(
        self, value: Coefficient, region: Region, prover: IdentityProver, discrete_symbols: frozenset[str] = frozenset()
    ) -> None:
        self.region, self.prover, self.budget = region, prover, prover.budget
        expansions = list(
            prover.expand_on_cones(value, region.project_onto(find_discrete_symbols(value) | discrete_symbols))
        )
        if not expansions:
            raise UndecidedError("the region is empty")
        self.cone, (self.value, self.expansion) = max(expansions, key=lambda expansion: len(expansion[0].rays))
        self.interior_cone = max(region.cones, key=lambda cone: len(cone.rays))
        for ray in self.interior_cone.rays:
            self.interior_cone = self.interior_cone.translate(ray, 100)

    def iter_closed_forms(self) -> Iterator[Coefficient]:
        """Yield Gosper's antidifference between the limits, and then solutions of first-order recurrences."""
        with suppress(UndecidedError, ZeroDivisionError):
            [leading_coefficient], boundary_terms, _ = self.prover.eliminate_sums(self.expansion, {}, 0)
            yield from self.iter_boundary_values(boundary_terms, 1 / leading_coefficient)
        if len(self.expansion.sums) == 1:
            with suppress(UndecidedError, ZeroDivisionError):
                term = self._solve_homogeneous_recurrences()
                yield from self._iter_equivalent_formulas([self._scale_to_value(term, self.value)])
                particular_terms = self._find_particular_solution(term)
                yield from self._iter_equivalent_formulas(
                    [
                        *particular_terms,
                        self._scale_to_value(
                            term,
                            self.value - sum_exact(particular_term.to_exact() for particular_term in particular_terms),
                        ),
                    ]
                )

    def iter_boundary_values(
        self, boundary_terms: list[GammaSum], factor: RationalFunction = ONE
    ) -> Iterator[Coefficient]:
        """Yield equivalent formulas for `factor` times the limit of `boundary_terms` in the cone's interior."""
        return self._iter_equivalent_formulas([term * factor for term in self._compute_interior_limits(boundary_terms)])

    def _compute_interior_limits(self, boundary_terms: list[GammaSum]) -> list[GammaTerm]:
        """Return the collected limits of `boundary_terms` on a subcone of full dimension."""
        index, budget = self.prover.index, self.budget
        limits_by_cone = split_into_cases(
            [self.cone], lambda cone: compute_boundary_limits(boundary_terms, cone, index, budget), budget
        )
        terms = next(terms for cone, terms in limits_by_cone if len(cone.rays) == len(self.cone.rays))
        return [gamma_sum.term for gamma_sum in collect_similar_sums(map(GammaSum, terms), index, budget).single_terms]

    def _find_particular_solution(self, term: GammaTerm) -> list[GammaTerm]:
        """Solve a first-order recurrence in the only discrete symbol, given its homogeneous solution `term`."""
        names = list(get_free_symbols(self.value) & self.cone.origin.keys())
        if len(names) != 1:
            raise UndecidedError("the sum depends on several integer symbols")
        shift = {names[0]: 1}
        coefficients, boundary_terms, _ = self.prover.eliminate_sums(self.expansion, shift, 1)
        increments = [
            right_side * (term.apply_shift(shift) * coefficients[-1]) ** -1
            for right_side in self._compute_interior_limits(boundary_terms)
        ]
        if not increments:
            raise UndecidedError("the recurrence is homogeneous")
        return [
            term * increment * find_telescoper(increment, names[0], {}, self.budget, 0).certificate
            for increment in increments
        ]

    def _iter_equivalent_formulas(self, terms: list[GammaTerm]) -> Iterator[Coefficient]:
        """Yield the sum of `terms` in factorials and in binomials; binomials first if a symbol is real."""
        terms = [self._absorb_linear_factors(self._merge_similar_factors(term)) for term in terms if term.coefficient]
        factorial_form = sum_exact(term.to_exact() for term in terms)
        binomial_form = sum_exact(map(self._rewrite_with_binomials, terms))
        yield from dict.fromkeys(
            [factorial_form, binomial_form]
            if get_free_symbols(factorial_form) <= self.region.integer_symbols
            else [binomial_form, factorial_form]
        )

    def _solve_homogeneous_recurrences(self) -> GammaTerm:
        """Return a term that solves the sum's first-order homogeneous recurrence in each discrete symbol."""
        term, summand = GammaTerm(), self.expansion.sums[0].term
        for name in sorted(get_free_symbols(self.value) & self.cone.origin.keys()):
            coefficients = find_telescoper(summand, self.prover.index, {name: 1}, self.budget, 1).coefficients
            if len(coefficients) != 2 or not coefficients[0]:
                raise UndecidedError("the sum is not a single hypergeometric term")
            ratio = -coefficients[0] / coefficients[1] / term.compute_shift_ratio({name: 1}, 1, self.budget)
            term = self._apply_multiplication_formula(
                self._merge_similar_factors(term * self._build_term_from_ratio(ratio, name))
            )
        for form, multiplicity in term.gammas.items():
            if (
                form.symbols <= self.region.integer_symbols
                and form.constant % 1 == 0
                and self.interior_cone.evaluate_at_origin(form) < 0
            ):
                term *= (
                    GammaTerm(gammas={form: -1, -form + 1: -1}, powers={MINUS_ONE: self._extract_discrete_part(form)})
                    ** multiplicity
                )
        return term

    def _build_term_from_ratio(self, ratio: RationalFunction, name: str) -> GammaTerm:
        """Return a term T with T(name + 1) / T(name) == `ratio`, or raise UndecidedError."""
        term, shift = GammaTerm(), {name: 1}
        numerator_factors, denominator_factors = (
            [
                (RationalFunction(x), multiplicity)
                for x, multiplicity in polynomial.factor()[1]
                if name in RationalFunction(x).symbols
            ]
            for polynomial in (ratio.numerator, ratio.denominator)
        )
        for factor, multiplicity in [
            *numerator_factors,
            *((x, -multiplicity) for x, multiplicity in denominator_factors),
        ]:
            if factor.numerator.total_degree() == 1:
                form = LinearForm.from_polynomial(factor)
                term *= GammaTerm(gammas={form / form.get_coefficient(name): multiplicity})
            elif multiplicity < 0:
                for length in range(1, _MAX_SEARCH_SHIFT + 1):
                    for start, sign in ((0, -multiplicity), (-length, multiplicity)):
                        if (
                            shift_rational_function(factor, shift, length if sign > 0 else -length),
                            -multiplicity,
                        ) in numerator_factors:
                            term *= (
                                math.prod(
                                    (shift_rational_function(factor, shift, start + j) for j in range(length)),
                                    start=ONE,
                                )
                                ** sign
                            )
        base = ratio / term.compute_shift_ratio(shift, 1, self.budget)
        if base.symbols & self.cone.origin.keys():
            raise UndecidedError("the sum is not a single hypergeometric term")
        return term if base == 1 else term * GammaTerm(powers={base: LinearForm.from_symbol(name)})

    def _apply_multiplication_formula(self, term: GammaTerm) -> GammaTerm:
        """Apply Gauss's multiplication formula, up to a constant, while it removes Gammas of fractional forms."""

        def count_fractional_gammas(term: GammaTerm) -> int:
            return sum(
                abs(multiplicity) for form, multiplicity in term.gammas.items() if _compute_common_denominator(form) > 1
            )

        for form, multiplicity in term.gammas.items():
            if 1 < (q := _compute_common_denominator(form)) <= _MAX_SEARCH_SHIFT:
                gammas = sum_exponents([(form * q, 1), *((form + Fraction(j, q), -1) for j in range(q))])
                constant_term = GammaTerm(
                    gammas=gammas, powers={RationalFunction.from_value(q): self._extract_discrete_part(form * -q)}
                )
                if count_fractional_gammas(
                    candidate := self._merge_similar_factors(term * constant_term ** (1 if multiplicity > 0 else -1))
                ) < count_fractional_gammas(term):
                    return self._apply_multiplication_formula(candidate)
        return term

    def _scale_to_value(self, term: GammaTerm, value: Coefficient) -> GammaTerm:
        """Return the constant multiple of `term` that equals `value` at one point of the cone."""
        cone = self.cone
        for _ in range(_MAX_SEARCH_SHIFT):
            with suppress(ZeroDivisionError):
                value_at_point, term_at_point = (
                    substitute_with_budget(operand, cone.origin, self.budget) for operand in (value, term.to_exact())
                )
                [(_, (_, expansion))] = self.prover.expand_on_cones(value_at_point / term_at_point, [Cone({})])
                if len(expansion.single_terms) == 1:
                    return term * expansion.single_terms[0].term
            for axis, ray in enumerate(cone.rays):
                cone = cone.translate(ray, axis + 1)
        raise UndecidedError("the sum is not a single hypergeometric term")

    def _merge_similar_factors(self, term: GammaTerm) -> GammaTerm:
        """Give Gammas whose arguments differ by integers one argument, and each symbol in an exponent one base."""
        arguments = {form.shift_representative: form for form in sorted(term.gammas, reverse=True)}
        constant_gammas = {
            form: multiplicity
            for form, multiplicity in term.gammas.items()
            if not form.coefficients and form.constant % 1 == 0
        }
        gammas = sum_exponents(
            (arguments[form.shift_representative], multiplicity)
            for form, multiplicity in term.gammas.items()
            if form not in constant_gammas
        )
        nonconstant_term = GammaTerm(
            term.coefficient,
            {form: multiplicity for form, multiplicity in term.gammas.items() if form not in constant_gammas},
        )
        c = nonconstant_term.compute_relative_coefficient(GammaTerm(gammas=gammas), self.budget)
        merged = GammaTerm(c or ONE, gammas)
        for form, multiplicity in constant_gammas.items():
            merged *= multiply_linear_factors(
                list_rising_factors(LinearForm() + 1, form.constant - 1, multiplicity, self.budget), self.budget
            )
        bases: dict[str, RationalFunction] = {}
        for base, form in term.powers.items():
            if _compute_common_denominator(form) > 1:
                merged *= GammaTerm(powers={base: form})
                continue
            merged *= base ** int(form.constant)
            for name, coefficient in form.coefficients:
                bases[name] = bases.get(name, ONE) * base ** int(coefficient)
        for name, base in bases.items():
            merged *= GammaTerm(powers={base: LinearForm.from_symbol(name)} if base != 1 else {})
        return merged

    def _absorb_linear_factors(self, term: GammaTerm) -> GammaTerm:
        """Move linear factors of the coefficient into the Gammas, which shortens it and removes its poles."""

        def compute_total_degree(term: GammaTerm) -> int:
            return term.coefficient.numerator.total_degree() + term.coefficient.denominator.total_degree()

        for form, multiplicity in term.gammas.items():
            for start, direction in ((form, 1), (form - 1, -1)) if form.coefficients else ():
                identity_term = GammaTerm(1 / start.to_rational_function(), {start + 1: 1, start: -1})
                if compute_total_degree(
                    candidate := term * identity_term ** (direction if multiplicity > 0 else -direction)
                ) < compute_total_degree(term):
                    return self._absorb_linear_factors(candidate)
        return term

    def _rewrite_with_binomials(self, term: GammaTerm) -> Coefficient:
        """Write quotients of Gammas of generic symbols as binomials, which are defined for all their values."""
        discrete_symbols = self.cone.origin.keys()
        pairs = [
            (u, v)
            for u, u_exponent in term.gammas.items()
            for v, v_exponent in term.gammas.items()
            if u_exponent > 0 > v_exponent
            and not u.symbols <= discrete_symbols
            and (u - v).symbols <= discrete_symbols
            and _compute_common_denominator(u - v) == 1
        ]
        if not pairs:
            return term.to_exact()
        u, v = min(
            pairs,
            key=lambda pair: (
                self.interior_cone.evaluate_at_origin(pair[0] - pair[1]) < 0,
                len((pair[0] - pair[1]).coefficients),
            ),
        )
        upper_argument, lower_index, sign = (
            (u, u - v, 1) if self.interior_cone.evaluate_at_origin(u - v) >= 0 else (v, v - u, -1)
        )
        remaining_term = self._absorb_linear_factors(
            self._merge_similar_factors(term * GammaTerm(gammas={u: -1, v: 1, lower_index + 1: sign}))
        )
        return binomial(
            (upper_argument - 1).to_rational_function(), lower_index.to_rational_function()
        ) ** sign * self._rewrite_with_binomials(remaining_term)

    def _extract_discrete_part(self, form: LinearForm) -> LinearForm:
        """Return the terms of `form` in the variables of the cone, without the constant."""
        return LinearForm.from_coefficients(
            {name: coefficient for name, coefficient in form.coefficients if name in self.cone.origin}
        )


def _compute_common_denominator(form: LinearForm) -> int:
    """Return the least common denominator of the coefficients and the constant of `form`."""
    return math.lcm(form.constant.denominator, *(coefficient.denominator for _, coefficient in form.coefficients))
