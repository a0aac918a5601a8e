"""The constraints that the matchgate ensemble, which changes the particle number, places on a problem."""

from reptheory.errors import InputError, PostselectionError, format_option_name, quote_value
from reptheory.model.fock_matrix import FockMatrix
from reptheory.model.measurement import Measurement
from reptheory.model.noise import Source
from reptheory.model.observables import Observable, OperatorExpression
from reptheory.model.statistics import FERMIONS, Statistics
from reptheory.model.symbolic_sizes import Size


def validate_matchgate_options(statistics: Statistics, source: Source, measurement: Measurement, modes: Size) -> None:
    """Raise InputError for bosons, for any loss, and for a postselection rule with no meaning under matchgates."""
    if statistics != FERMIONS:
        raise InputError(
            f"`ensemble='matchgate'` rotates the Majorana operators of fermions, so it cannot be given with"
            f" `statistics='{statistics.name}'`. Give `statistics='fermion'`, or another `ensemble`."
        )
    if options := [name for name in source.nonideal_options + measurement.nonideal_options if name != "detectors"]:
        raise InputError(
            f"{format_option_name(options[0])} cannot be given with `ensemble='matchgate'`, which supports ideal"
            " sources and detectors only. Omit it. For imperfect input, give a mixture as `state`."
        )
    rule = measurement.rule
    if rule.unbunched:
        raise PostselectionError(
            "`postselect='unbunched'` cannot be given with `ensemble='matchgate'`: fermions never share a mode, and"
            " matchgates change their number. Omit it, or give the number to detect, as in total==2."
        )
    if rule.has_total_condition and not isinstance(modes, int):
        raise PostselectionError(
            f"With `ensemble='matchgate'`, the postselection condition {quote_value(rule)} counts every mode, but the"
            f" number of modes is {modes}. Give `modes` as a number."
        )


def validate_matchgate_operator(operator: Observable) -> OperatorExpression:
    """Return `operator`, or raise InputError unless it is defined on every particle number."""
    if isinstance(operator, OperatorExpression):
        return operator
    hint = (
        "Give it as text, such as adag0*a1 + adag1*a0."
        if isinstance(operator, FockMatrix)
        else "Give its kets as numbers."
    )
    raise InputError(
        f"The operator {quote_value(operator.label)} is defined on one number of particles, which"
        f" `ensemble='matchgate'` changes. {hint}"
    )
