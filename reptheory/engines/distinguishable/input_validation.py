"""The sources and observables that have a meaning for partially distinguishable photons, in any ensemble."""

from collections.abc import Sequence

from reptheory.engines.detector_model import is_diagonal
from reptheory.errors import InputError, quote_value
from reptheory.model.mode_polynomials import ModePolynomial
from reptheory.model.noise import Source
from reptheory.model.observables import Observable
from reptheory.model.problem import Problem


def get_distinguishing_option(source: Source) -> str:
    """Return the name of an option that makes the photons of `source` distinguishable."""
    return next((name for name in ("overlaps", "g2") if name in source.nonideal_options), "indistinguishability")


def validate_internal_states(source: Source) -> None:
    """Raise InputError if `source` leaves the internal state of a second photon undefined."""
    if source.overlaps is not None and not source.g2_distinguishable:
        raise InputError(
            "With `overlaps` there is no shared internal state for the second photon of `g2`. Leave that"
            " photon distinguishable, or use `indistinguishability`."
        )


def validate_hopping(problem: Problem, observables: Sequence[tuple[Observable, ModePolynomial]]) -> bool:
    """Return whether one of `observables`, each given with its polynomial, moves photons between modes.

    Raise InputError if it is then ambiguous which photon moves.
    """
    hopping_observables = [x for x, polynomial in observables if not is_diagonal(polynomial)]
    is_one_body = problem.rule.accepts_all and all(polynomial.degree in (0, 1) for _, polynomial in observables)
    if hopping_observables and not ((is_one_body or problem.rule.rails) and problem.measurement.detectors.is_ideal):
        raise InputError(
            f"The observable {quote_value(hopping_observables[0].label)} moves photons between modes. With"
            f" `{get_distinguishing_option(problem.source)}`, that needs ideal detectors, and either a rail code such"
            " as `postselect='dual_rail'`, or one-body observables without postselection. Otherwise use a"
            " function of n0, n1, ..."
        )
    return bool(hopping_observables)
