"""The check that every name in `--parameters` is used.

Only a command has all of its input at once. In Python, a later call such as `Moments.covariance` may use a name.
"""

from collections.abc import Iterable

from reptheory.errors import InputError
from reptheory.model.observables import Observable
from reptheory.model.problem import Problem
from reptheory.parsing.parameter_names import parse_parameters


def reject_unused_parameters(
    names: str | None, problems: Iterable[Problem], extra_observables: Iterable[Observable] = ()
) -> None:
    """Raise InputError for a parameter in `names` that occurs neither in `problems` nor in `extra_observables`."""
    used_names: set[str] = set()
    inputs: list[Problem | Observable] = list(extra_observables)
    for problem in problems:
        inputs.append(problem)
        used_names.update(problem.circuit.data if problem.circuit else ())
    for item in inputs:
        used_names.update(item.symbols, *(condition.symbols for condition in item.constraints.conditions))
    if unused := [symbol.name for symbol in parse_parameters(names) if symbol.name not in used_names]:
        raise InputError(
            f"--parameters declares {', '.join(unused)}, but the problem does not depend on it. Use each name in the"
            f" state, the observable or the noise, as in --transmittance {unused[0]}, or leave it out."
        )
