"""The verdict on a relation that is claimed for all operators X and Y on a sector."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, takewhile

from reptheory.errors import InputError
from reptheory.exact.domains import Scalar, try_get_int
from reptheory.limits import MAX_PROOF_STEPS
from reptheory.model.statistics import BOSONS, FERMIONS
from reptheory.proofs.certificates import AnalyticStep, ProofStep
from reptheory.proofs.definedness import ProofObligation, format_point
from reptheory.proofs.linear_forms import LinearForm
from reptheory.proofs.regions import Region
from reptheory.proofs.step_budget import StepBudget, UndecidedError
from reptheory.proofs.verdicts import Comparison, Counterexample, Verdict, are_obligations_proved_at, decide
from reptheory.statements.operators.scalar_reduction import ScalarClaim, reduce_to_scalar_claims
from reptheory.statements.operators.sector_expressions import (
    COMPONENT_INDEX_NAME,
    M,
    N,
    SectorExpression,
)
from reptheory.statements.operators.witnesses import SamplePoint, find_witness

_PROOF_METHOD = "it compares the coefficients on component 0, and on each component from 1 to n"
_OUT_OF_RANGE_CONVENTION = (
    "below 0 photons the only operator is 0, and P(k, X) is 0 for a k that its sector does not have"
)
_FERMIONIC_OUT_OF_RANGE_CONVENTION = _OUT_OF_RANGE_CONVENTION.replace("0 photons", "0 and above m fermions")
_MAX_WITNESS_POINTS = 60
_MAX_WITNESS_COMPONENT = 12


def decide_sector_relation(
    left: SectorExpression | Scalar,
    relation: Comparison,
    right: SectorExpression | Scalar,
    region: Region,
    obligations: Iterable[ProofObligation] = (),
    max_steps: int = MAX_PROOF_STEPS,
) -> Verdict:
    """Decide `left relation right` for all operators on n photons in m modes.

    The parameters are those of `decide`, with sector expressions as sides. A refutation always comes with
    concrete operators at which the relation fails.
    """
    left, right = SectorExpression.from_value(left).coerce_with(right)
    if relation != "==" and left.photons is not None:
        raise InputError(
            f"Operators are compared only by ==, and not by {relation}. Compare numbers, such as inner(X, X) or"
            " weight(k, X)."
        )
    if not ({"m", "n"} <= region.integer_symbols and region.is_non_negative(M - 1) and region.is_non_negative(N)):
        raise InputError("A sector needs integers m >= 1 and n >= 0. Add both to the assumptions.")
    if left.statistics == FERMIONS and not region.is_non_negative(M - N):
        raise InputError("A sector of fermions needs n <= m. Add it to the assumptions.")
    domain_verdict = decide(0, "==", 0, region, obligation_list := list(obligations))
    if domain_verdict.status != "proved" and domain_verdict.unproved_obligation is None:
        return domain_verdict
    verdict, failure_point = domain_verdict, None
    if domain_verdict.unproved_obligation is None:
        try:
            verdict, failure_point = prove_scalar_claims(
                reduce_to_scalar_claims(left, relation, right, region, StepBudget(max_steps)), region, max_steps
            )
        except UndecidedError as error:
            verdict = Verdict("inconclusive", region, f"no counterexample was found, and no proof: {error}")
    has_guards = any(
        monomial.guards - {LinearForm.from_polynomial(N).normalize_inequality()}
        for side in (left, right)
        for monomial in side.terms
    )
    convention = _OUT_OF_RANGE_CONVENTION if left.statistics == BOSONS else _FERMIONIC_OUT_OF_RANGE_CONVENTION
    conventions = (convention,) if has_guards else ()
    if verdict.status == "proved":
        return replace(verdict, detail=_PROOF_METHOD, conventions=conventions)
    budget = StepBudget(max_steps // 2)
    with suppress(UndecidedError):
        for point, j in _iter_witness_locations(region, left, right, failure_point):
            witness = find_witness(left, relation, right, point, j, budget)
            if witness and are_obligations_proved_at(obligation_list, point, StepBudget(MAX_PROOF_STEPS)):
                operators_text = "".join(f", {name} = {x}" for name, x in witness.operators.items())
                sides_text = f"the left side is {witness.left} and the right side is {witness.right}"
                use_identity_coefficient = (
                    witness.left.identity_coefficient != witness.right.identity_coefficient or left.photons is None
                )
                counterexample = Counterexample(
                    point,
                    *(
                        x.identity_coefficient if use_identity_coefficient else x.highest_weight_coefficient
                        for x in witness[1:]
                    ),
                )
                return Verdict(
                    "refuted",
                    region,
                    f"at {format_point(point)}{operators_text}, {sides_text}",
                    conventions,
                    (),
                    counterexample,
                )
    return replace(verdict, conventions=conventions)


def prove_scalar_claims(
    claims: Iterable[ScalarClaim], region: Region, max_steps: int
) -> tuple[Verdict, SamplePoint | None]:
    """Return ("proved" verdict, None) if all `claims` are proved, each with a share of `max_steps`.

    Otherwise return an inconclusive verdict on `region`, and the smallest point found at which a claim fails.
    """
    distinct_claims = list(dict.fromkeys(claims))
    steps_per_claim = max(max_steps // max(len(distinct_claims), 1), max_steps // 8)
    proof: list[ProofStep | AnalyticStep] = []
    failure_points: list[SamplePoint] = []
    reasons: list[str] = []
    for claim in distinct_claims:
        verdict = decide(claim.value, claim.relation, 0, claim.region, max_steps=steps_per_claim)
        proof += verdict.steps
        if verdict.counterexample:
            failure_points.append(verdict.counterexample.point)
            reasons.append("a coefficient fails the relation, but no operator was found that shows it")
        elif verdict.status != "proved":
            reasons.append(verdict.detail)
        if len(reasons) >= 4:
            break
    if not reasons:
        return Verdict("proved", region, steps=tuple(proof)), None
    detail = reasons[0].replace(COMPONENT_INDEX_NAME, "the component")
    return Verdict("inconclusive", region, detail), min(
        failure_points, key=lambda point: _compute_point_norm(point, region), default=None
    )


def _compute_point_norm(point: SamplePoint, region: Region) -> int:
    """Return the sum of the absolute values of the integer symbols of `region` at `point`."""
    return sum(abs(int(point[name])) for name in region.integer_symbols)


def _iter_witness_locations(
    region: Region, left: SectorExpression, right: SectorExpression, failure_point: SamplePoint | None
) -> Iterator[tuple[SamplePoint, int]]:
    """Yield (point, component) pairs to search for a witness: the smallest points, and then `failure_point`."""
    parameters = {name for side in (left, right) for c in side.terms.values() for name in c.symbols} - {
        COMPONENT_INDEX_NAME
    }
    points: Iterator[SamplePoint] = islice(region.iter_points(parameters), _MAX_WITNESS_POINTS)
    if failure_point is not None:
        points = takewhile(
            lambda point: _compute_point_norm(point, region) <= _compute_point_norm(failure_point, region), points
        )
    for point in points:
        highest_component = left.statistics.dual_pair.get_max_component(int(point["m"]), int(point["n"]))
        max_component = min(try_get_int(highest_component) or 0, _MAX_WITNESS_COMPONENT)
        yield from ((point, j) for j in range(max_component + 1))
    if failure_point is not None:
        point = dict.fromkeys(parameters, 1) | {
            name: value for name, value in failure_point.items() if name != COMPONENT_INDEX_NAME
        }
        yield point, int(failure_point.get(COMPONENT_INDEX_NAME, 0))
