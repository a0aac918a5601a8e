"""Conversion of the options `ensemble`, `depth` and `angles` to the distribution of the random interferometer."""

import os
import re
from pathlib import Path
from typing import Any, cast

from reptheory.errors import InputError, quote_value
from reptheory.inputs.data_angles import validate_shared_angles
from reptheory.interop.perceval_circuits import convert_perceval_circuit, is_perceval_circuit
from reptheory.model.angle_distributions import merge_distributions
from reptheory.model.circuits import Circuit, CircuitComponent, Fixed, Phase
from reptheory.model.ensembles import Ensemble, Haar, Matchgate, Orthogonal
from reptheory.model.symbolic_sizes import Size
from reptheory.parsing.angle_input import apply_angles
from reptheory.parsing.circuit_text import is_circuit_text, parse_circuit_text
from reptheory.parsing.exact_numbers import parse_integer
from reptheory.parsing.foreign_types import get_foreign_type_name, make_type_error, reject_serialized
from reptheory.parsing.input_types import CircuitLike, EnsembleLike, SizeLike
from reptheory.parsing.text_files import read_text_file

_PATTERN_BY_ENSEMBLE_NAME = {
    "haar": r"haar( ?random| measure)?( unitary)?|cue",
    "orthogonal": r"(haar )?orthogonal",
    "matchgate": r"matchgates?",
    "mesh": r"mesh|rectangle|rectangular( mesh)?",
    "triangular": r"triangle|triangular( mesh)?",
}
_GROUP_ENSEMBLES: dict[str, Ensemble] = {group.name: group for group in (Haar(), Orthogonal(), Matchgate())}
_LISTED_FLOAT_COUNT = 8


def parse_unsized_ensemble(value: EnsembleLike | None) -> Ensemble | str:
    """Return the ensemble that `value` describes, or the name of a mesh, whose construction needs the mode count."""
    if value is None:
        return Haar()
    for group in _GROUP_ENSEMBLES.values():
        if type(group) in (type(value), value if isinstance(value, type) else None):
            return group
    if (name := _match_ensemble_name(value)) is None:
        return read_circuit(cast(CircuitLike, value))
    return _GROUP_ENSEMBLES.get(name, name)


def _match_ensemble_name(value: object) -> str | None:
    """Return the name of the ensemble that `value` spells, or None."""
    normalized = re.sub(r"[-_\s]+", " ", value).strip().lower() if isinstance(value, str) else ""
    return next(
        (name for name, pattern in _PATTERN_BY_ENSEMBLE_NAME.items() if re.fullmatch(pattern, normalized)), None
    )


def read_circuit(value: CircuitLike, *, angles: str | None = None) -> Circuit:
    """Return the circuit that a text, a file, a Perceval circuit, a component, or a list of these describes.

    Parameters
    ----------
    value : str, path, Circuit, component, Perceval circuit, or a list of these
        A string is a path if that file exists, and circuit text otherwise. The items of a list are applied
        in order, and each keeps the distribution of its angles.
    angles : str, optional
        The distribution of the free angles, such as "normal(0,1/2)" or "beta; phi*=uniform".

    Returns
    -------
    Circuit
        For a list, the concatenation on the largest mode count of its items.

    Raises
    ------
    InputError
        If `value` does not describe a circuit.

    Examples
    --------
    >>> read_circuit(["modes 3; splitter 0 1 t", "haar 1 2", Phase(0, "phi")]).parameters
    ('t', 'phi')
    """
    if angles is not None:
        return apply_angles(read_circuit(value), angles)
    if isinstance(value, Circuit):
        return value
    if isinstance(value, CircuitComponent):
        return Circuit(max(value.modes) + 1, (value,))
    if isinstance(value, os.PathLike) or (isinstance(value, str) and os.path.exists(value)):
        path = Path(value)
        return parse_circuit_text(read_text_file(path, "Build the circuit in Python."), f"circuit in {path.name}")
    if isinstance(value, str):
        reject_serialized(value, "a circuit")
        if is_circuit_text(value):
            return parse_circuit_text(value)
        if (name := _match_ensemble_name(value)) in ("orthogonal", "matchgate"):
            raise InputError(f"{quote_value(value)} is an ensemble and no circuit. Give it alone, as `ensemble`.")
        if name:
            raise InputError(
                f"{quote_value(value)} does not specify a mode count. Use HaarBlock(...) or Circuit.rectangular(...)."
            )
        raise InputError(
            f"There is no ensemble {quote_value(value)}, and no such file. Use haar, orthogonal, matchgate, mesh,"
            " triangular, or a circuit's file."
        )
    if is_perceval_circuit(value):
        return convert_perceval_circuit(cast(Any, value).m, [((0,), value)])
    if isinstance(value, list | tuple) and value and not get_foreign_type_name(value):
        parts = [read_circuit(part) for part in value]
        validate_shared_angles(parts)
        return Circuit(
            max(part.modes for part in parts),
            tuple(component for part in parts for component in part.components),
            rounded=tuple(description for part in parts for description in part.rounded),
            notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
            data=tuple(name for part in parts for name in part.data),
            data_values=tuple(item for part in parts for item in part.data_values),
            angles=merge_distributions(
                {name: x for part in parts for name, x in part.distributions.items()},
                tuple(dict.fromkeys(name for part in parts for name in part.parameters)),
            ),
        )
    hint = (
        "Give haar, orthogonal, matchgate, mesh, triangular or a circuit. A Processor must be the state too, or give"
        " its linear_circuit()."
    )
    raise make_type_error(value, "an ensemble", hint)


def get_ensemble_notes(ensemble: Ensemble) -> tuple[str, ...]:
    """Return the report notes of a circuit, including the exact values that its floats were recognised as."""
    if not isinstance(ensemble, Circuit):
        return ()
    interpretations = list(
        dict.fromkeys(
            component.reading
            for component in ensemble.components
            if isinstance(component, Phase | Fixed) and component.reading
        )
    )
    if len(interpretations) > _LISTED_FLOAT_COUNT:
        interpretations[_LISTED_FLOAT_COUNT:] = [f"and {len(interpretations) - _LISTED_FLOAT_COUNT} more"]
    return ensemble.notes + (
        (f"Floats in the circuit are read as {', '.join(interpretations)}.",) if interpretations else ()
    )


def parse_ensemble(value: EnsembleLike | None, depth: SizeLike | None, modes: Size) -> Ensemble:
    """Return the ensemble that `value` describes, constructing a named mesh on `modes` modes.

    Parameters
    ----------
    value : EnsembleLike or None
        An ensemble name or a circuit. None means the Haar measure.
    depth : SizeLike or None
        The column count of the rectangular mesh. Every other ensemble requires None.
    modes : Size
        The mode count of the problem. A mesh requires an integer.

    Examples
    --------
    >>> parse_ensemble("mesh", "2", 4)
    <rectangular mesh of depth 2 on 4 modes>
    """
    ensemble = parse_unsized_ensemble(value)
    if depth is not None and ensemble != "mesh":
        raise InputError(
            "`depth` counts the columns of the rectangular mesh, so it needs `ensemble='mesh'`. For a circuit of your"
            " own, give `table` one of each depth, such as rt.read_circuit(layer).repeated(3)."
        )
    if not isinstance(ensemble, str):
        return ensemble
    if not isinstance(modes, int):
        raise InputError(f"`ensemble='{ensemble}'` needs `modes` as a number, but the modes are {modes}.")
    if ensemble == "triangular":
        return Circuit.triangular(modes)
    return Circuit.rectangular(modes, None if depth is None else parse_integer(depth, "The depth", minimum=0))


def set_ensemble_angles(ensemble: Ensemble, angles: str | None) -> Ensemble:
    """Return `ensemble` with the distribution `angles`, which requires a circuit unless it is None."""
    if angles is None:
        return ensemble
    if not isinstance(ensemble, Circuit):
        raise InputError(
            f"`angles` is the distribution of a circuit's free angles, but `ensemble` is {ensemble.name}. Give a"
            " circuit, such as `ensemble='mesh'`, or leave out `angles`."
        )
    return apply_angles(ensemble, angles)
