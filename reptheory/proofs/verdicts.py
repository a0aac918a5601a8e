"""The verdict on a relation: proved, refuted with the smallest counterexample found, or inconclusive."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Literal

from flint import fmpq

from reptheory.exact.domains import Scalar, Surd, has_unevaluated_sums
from reptheory.exact.hypergeometric_sums import Coefficient
from reptheory.limits import MAX_PROOF_STEPS
from reptheory.proofs.canonicalization import canonicalize_formula
from reptheory.proofs.certificates import AnalyticStep, JsonData, ProofStep, format_sympy_syntax
from reptheory.proofs.definedness import (
    ProofObligation,
    UnprovedObligation,
    first_gap,
    format_point,
    is_obligation_proved,
    iter_obligations,
    list_conventions,
)
from reptheory.proofs.identities import prove_zero
from reptheory.proofs.inequalities import prove_positive
from reptheory.proofs.point_evaluation import compute_constant_sign, substitute_surd_with_budget
from reptheory.proofs.quotients import discharge_divisor_obligations
from reptheory.proofs.reductions import prove_by_reduction
from reptheory.proofs.regions import ALLOWED_SIGNS, Region
from reptheory.proofs.root_sampling import sample_between_roots
from reptheory.proofs.step_budget import StepBudget, UndecidedError
from reptheory.proofs.summation import substitute_closed_forms

type Comparison = Literal["==", "<=", "<", ">=", ">"]
type VerdictStatus = Literal["proved", "refuted", "inconclusive"]
EMPTY_REGION_MESSAGE = "no point was found that meets the assumptions"
_POINTS_BEFORE_PROOF = 4
_POINTS_IF_UNDEFINED = 500  # an undefined statement is already reported, so a short search is enough


@dataclass(frozen=True)
class Counterexample:
    """A point of the region at which both sides are defined and the statement is false."""

    point: dict[str, int | fmpq]
    left: Surd | str
    """The exact value of the left side, or as text a ball that contains it."""
    right: Surd | str

    def format_sides(self) -> tuple[str, str]:
        """Return the values of the two sides as text."""
        left, right = (x if isinstance(x, str) else format_sympy_syntax(x) for x in (self.left, self.right))
        return left, right

    def __str__(self) -> str:
        sides = "the left side is {} and the right side is {}".format(*self.format_sides())
        return f"at {format_point(self.point)}, {sides}" if self.point else sides


@dataclass(frozen=True)
class Verdict:
    """The outcome of `decide` on `region`. The status "proved" means defined and true at every point."""

    status: VerdictStatus
    region: Region
    detail: str = ""
    """The counterexample, or why there is no proof."""
    conventions: tuple[str, ...] = ()
    steps: tuple[ProofStep | AnalyticStep, ...] = ()
    counterexample: Counterexample | None = None
    unproved_obligation: UnprovedObligation | None = None
    """Where the statement is, or may be, undefined."""

    def data(self) -> dict[str, JsonData]:
        """Return the verdict, with every step of its proof, as JSON data."""
        point = {name: str(value) for name, value in self.counterexample.point.items()} if self.counterexample else None
        return {
            "status": self.status,
            "scope": str(self.region),
            "detail": self.detail,
            "conventions": list(self.conventions),
            "counterexample": point,
            "steps": [step.to_json_data() for step in self.steps],
        }

    def __str__(self) -> str:
        summary = self.status + (f" for {self.region}" if str(self.region) else "")
        return "\n".join(
            [
                f"{summary}: {self.detail}" if self.detail else summary,
                *(f"using: {convention}" for convention in self.conventions),
            ]
        )


def decide(
    left: Scalar,
    relation: Comparison,
    right: Scalar,
    region: Region,
    obligations: Iterable[ProofObligation] = (),
    max_steps: int = MAX_PROOF_STEPS,
) -> Verdict:
    """Prove or refute `left relation right` on `region`. Values at points serve only to refute.

    Parameters
    ----------
    left, right : Scalar
        The two sides. A symbol that is not an integer symbol of `region` is real.
    relation : {"==", "<=", "<", ">=", ">"}
        The relation between them.
    region : Region
        The domain.
    obligations : iterable of ProofObligation
        Conditions of the statement as it was written, before cancellation, such as x != 0 for x/x.
    max_steps : int
        The step budget of the proof. The searches for a counterexample get fractions of it.

    Returns
    -------
    Verdict
        The status, with the proof, the smallest counterexample found, or the reason for neither.

    Examples
    --------
    >>> from reptheory.exact.domains import binomial, power, summation, make_symbol
    >>> from reptheory.model.scope import SizeBound, Scope
    >>> n = make_symbol("n")
    >>> sizes = Region(Scope((SizeBound(n, ">=", 0),)), {"n"})
    >>> print(decide(summation(lambda k: binomial(n, k)**2, "k", 0, n), "==", binomial(2*n, n), sizes))
    proved for integers n with n >= 0
    >>> print(decide(power(2, n), ">=", n**2, sizes))
    refuted for integers n with n >= 0: at n = 3, the left side is 8 and the right side is 9
    """
    sides, written_obligations = (Surd.from_value(left), Surd.from_value(right)), list(obligations)
    try:
        if next(region.iter_points(), None) is None:
            return Verdict("inconclusive", region, EMPTY_REGION_MESSAGE)
    except UndecidedError:
        return Verdict("inconclusive", region, "the assumptions split into too many cases")
    conventions = tuple(sorted({convention for side in sides for convention in list_conventions(side, region)}))
    verdict = Verdict("inconclusive", region, conventions=conventions)
    test_results = _iter_point_tests(
        sides,
        relation,
        region.iter_points(sides[0].symbols | sides[1].symbols),
        written_obligations,
        StepBudget(max_steps // 4),
    )
    if (counterexample := next(filter(None, islice(test_results, _POINTS_BEFORE_PROOF)), None)) is None:
        divisor_steps: list[ProofStep] = []
        all_obligations = chain(written_obligations, *(iter_obligations(side, region) for side in sides))
        if unproved := first_gap(
            discharge_divisor_obligations(all_obligations, StepBudget(max_steps // 4), divisor_steps)
        ):
            verdict = replace(verdict, detail=str(unproved), unproved_obligation=unproved)
            test_results = islice(test_results, _POINTS_IF_UNDEFINED)
        else:
            try:
                steps = _prove_relation(sides[0] - sides[1], relation, region, StepBudget(max_steps))
                return replace(verdict, status="proved", steps=(*divisor_steps, *steps))
            except UndecidedError as error:
                verdict = replace(verdict, detail=f"no counterexample was found, and no proof: {error}")
        counterexample = next(filter(None, test_results), None)
    if counterexample is None:
        budget = StepBudget(max_steps // 8)
        points = sample_between_roots(sides[0] - sides[1], region, budget)
        counterexample = next(
            filter(None, _iter_point_tests(sides, relation, points, written_obligations, budget)), None
        )
    return (
        replace(verdict, status="refuted", detail=str(counterexample), counterexample=counterexample)
        if counterexample
        else verdict
    )


def _prove_relation(
    difference: Surd, relation: Comparison, region: Region, budget: StepBudget
) -> tuple[ProofStep, ...]:
    """Prove `difference relation 0` for the coefficient of each square root, which is sufficient."""
    if relation != "==" and not (difference.is_real and (difference or "=" in relation)):
        raise UndecidedError("the difference of the sides is 0 or not real")
    steps: list[ProofStep] = []
    reduction_budget = StepBudget(budget.remaining_steps // 2)
    for coefficient in difference.coefficients:
        try:
            steps += _prove_coefficient_relation(coefficient, relation, region, budget)
        except UndecidedError as error:
            try:
                steps += prove_by_reduction(coefficient, relation, region, reduction_budget)
            except UndecidedError, ZeroDivisionError:
                raise error from None
        except ZeroDivisionError:
            raise UndecidedError("a step divides by 0") from None
    return tuple(steps)


def _prove_coefficient_relation(
    value: Coefficient, relation: Comparison, region: Region, budget: StepBudget
) -> list[ProofStep]:
    """Prove `value relation 0` for a value without square roots, trying the cheapest method first."""
    steps: list[ProofStep] = []
    with suppress(UndecidedError, ZeroDivisionError):
        if (
            "=" in relation
            and has_unevaluated_sums(value)
            and canonicalize_formula(value, region.integer_symbols, StepBudget(budget.remaining_steps // 4)) == 0
        ):
            return steps
    if relation == "==":
        value = substitute_closed_forms(value, region, budget, steps)
        return steps + prove_zero(value, region, budget)
    value, lower_bound_relation = -value if "<" in relation else value, relation.replace("<", ">")
    with suppress(UndecidedError):
        return prove_positive(value, lower_bound_relation, region, budget)
    value = substitute_closed_forms(value, region, budget, steps, keep_single_sums=False)
    if lower_bound_relation == ">=":
        with suppress(UndecidedError):
            return steps + prove_zero(value, region, budget)
    return steps + prove_positive(value, lower_bound_relation, region, budget)


def _iter_point_tests(
    sides: tuple[Surd, Surd],
    relation: Comparison,
    points: Iterable[dict[str, int | fmpq]],
    obligations: list[ProofObligation],
    budget: StepBudget,
) -> Iterator[Counterexample | None]:
    """Yield a counterexample or None for each of `points` that is not a pole, until `budget` is exhausted."""
    with suppress(UndecidedError):
        for point in points:
            budget.charge(20)
            try:
                left, right = (substitute_surd_with_budget(side, point, budget) for side in sides)
            except ZeroDivisionError:
                continue
            real_differences = [left - right]
            if relation == "==" and not real_differences[0].is_real:
                real_differences = [
                    real_differences[0] + real_differences[0].conjugate(),
                    (real_differences[0] - real_differences[0].conjugate()) * Surd.sqrt(-1),
                ]
            is_violated = any(
                compute_constant_sign(difference) not in {None, *ALLOWED_SIGNS[relation]}
                for difference in real_differences
            )
            yield (
                Counterexample(point, left, right)
                if is_violated and are_obligations_proved_at(obligations, point, budget)
                else None
            )


def are_obligations_proved_at(
    obligations: list[ProofObligation], point: dict[str, int | fmpq], budget: StepBudget
) -> bool:
    """Return whether `obligations` are proved at `point`, for every value of their summation indices."""
    for obligation in obligations:
        budget.charge(100)
        point_region = obligation.region.restrict_to_point(point)
        with suppress(ZeroDivisionError):
            if is_obligation_proved(
                replace(
                    obligation,
                    value=substitute_surd_with_budget(Surd.from_value(obligation.value), point, budget),
                    region=point_region,
                )
            ):
                continue
        return False
    return True
