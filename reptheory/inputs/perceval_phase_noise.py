"""The `phase_error` and `phase_imprecision` of a NoiseModel, accepted where they leave the ensemble unchanged.

Perceval applies both to PS components only: it adds a uniform error, and then rounds to a multiple of the imprecision.
"""

from collections.abc import Iterator
from typing import Any

from reptheory.errors import InputError
from reptheory.inputs.ensemble_input import parse_unsized_ensemble
from reptheory.interop.perceval_circuits import is_perceval_circuit
from reptheory.model.circuits import Circuit, Phase
from reptheory.parsing.foreign_types import get_foreign_type_name

_UNIFORM_PHASES_REASON = "every phase is already uniform"


def validate_phase_noise(noise: Any, ensemble: Any) -> tuple[str, ...]:
    """Return report notes if the phase noise in `noise` has no effect on `ensemble`. Raise InputError if it has one."""
    names = [name for name in ("phase_error", "phase_imprecision") if noise is not None and getattr(noise, name)]
    if not names:
        return ()
    is_free = list(_list_phase_shifters(ensemble))
    if noise.phase_imprecision and is_free:
        raise InputError(
            f"The NoiseModel has phase_imprecision = {noise.phase_imprecision}, which rounds the circuit's phase"
            " shifters, but a phase is either fixed or uniform. Set it to 0, or use ensemble='haar'."
        )
    if not all(is_free):
        raise InputError(
            f"The NoiseModel has phase_error = {noise.phase_error}, and the circuit has a fixed phase shifter, but a"
            " phase is either fixed or uniform. Set it to 0, or make every phase shifter free."
        )
    reason = _UNIFORM_PHASES_REASON if is_free else "the ensemble has no phase shifters"
    return tuple(f"The NoiseModel's {name} has no effect, since {reason}." for name in names)


def validate_uniform_phases(ensemble: object, notes: tuple[str, ...]) -> None:
    """Raise InputError if `notes` accept phase noise for uniform phases, but `ensemble` has other phases."""
    if (
        isinstance(ensemble, Circuit)
        and any(_UNIFORM_PHASES_REASON in note for note in notes)
        and any(isinstance(x, Phase) and x.name in ensemble.distributions for x in ensemble.components)
    ):
        raise InputError(
            "The NoiseModel has a phase_error, so it cannot be given with `angles` for the phases. Set it to 0, and"
            " include the error in the width of `angles`."
        )


def _list_phase_shifters(value: Any) -> Iterator[bool]:
    """Yield for each phase shifter in the ensemble `value` whether its angle is free. Phases in a BS do not count."""
    if is_perceval_circuit(value):
        yield from (not component._phi.defined for _, component in value if get_foreign_type_name(component) == "PS")
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _list_phase_shifters(part)
    elif isinstance(ensemble := parse_unsized_ensemble(value), Circuit):
        yield from (component.name is not None for component in ensemble.components if isinstance(component, Phase))
    elif isinstance(ensemble, str):  # the name of a mesh
        yield True
