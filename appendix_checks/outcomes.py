"""`CheckOutcome`, the result of one step of a claim's check, and the functions that build and combine outcomes."""

from collections.abc import Iterable
from dataclasses import dataclass

from appendix_checks.lemmas import Lemma
from reptheory.exact.domains import Scalar
from reptheory.proofs.regions import Region
from reptheory.proofs.verdicts import Comparison, decide

PROVED, REFUTED, INCONCLUSIVE = "proved", "refuted", "inconclusive"


@dataclass(frozen=True)
class CheckOutcome:
    """A status (proved, refuted or inconclusive), with the cases and lemmas that support it."""

    status: str
    detail: str = ""
    """The counterexample, or why there is no verdict."""
    cases: tuple[str, ...] = ()
    """The labels of the cases that a code check compared."""
    lemmas: tuple[Lemma, ...] = ()
    """The relations that the prover decided."""


def check_condition(condition: bool, counterexample: str, case: str = "") -> CheckOutcome:
    """Return a proved outcome that lists `case` if `condition` is true, and else a refutation with `counterexample`."""
    return CheckOutcome(PROVED, cases=(case,) if case else ()) if condition else CheckOutcome(REFUTED, counterexample)


def check_lemma(description: str, left: Scalar, relation: Comparison, right: Scalar, region: Region) -> CheckOutcome:
    """Decide `left relation right` on `region`. `description` states that step for the report, as `prose` markup."""
    verdict = decide(left, relation, right, region)
    return CheckOutcome(verdict.status, verdict.detail, lemmas=(Lemma(description, left, relation, right, verdict),))


def combine_outcomes(outcomes: Iterable[CheckOutcome]) -> CheckOutcome:
    """Return the first refutation, else the first inconclusive outcome, else a proof. Empty input is inconclusive."""
    collected = []
    for outcome in outcomes:
        if outcome.status == REFUTED:
            return outcome
        collected.append(outcome)
    if not collected:
        return CheckOutcome(INCONCLUSIVE, "there was no case to check")
    worst = min(collected, key=lambda outcome: outcome.status == PROVED)
    cases = dict.fromkeys(case for outcome in collected for case in outcome.cases)
    return CheckOutcome(
        worst.status, worst.detail, tuple(cases), tuple(x for outcome in collected for x in outcome.lemmas)
    )
