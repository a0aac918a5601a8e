"""Conversion of Perceval circuits, component by component, without importing Perceval.

Angles are read from the attributes that `compute_unitary` uses, since `param` is not updated by `BS.inverse`.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import sympy

from reptheory.errors import InputError, format_count, quote_value
from reptheory.exact.surd import IMAGINARY, ONE, Surd
from reptheory.model.circuits import (
    AbsorbedAngle,
    Circuit,
    CircuitComponent,
    Fixed,
    Permutation,
    Phase,
    Splitter,
    get_parameter_name,
)
from reptheory.parsing.fixed_components import fixed_phase, fixed_splitter, fixed_unitary
from reptheory.parsing.foreign_types import get_foreign_type_name
from reptheory.parsing.loss_components import fixed_loss

_CONVENTION_PHASES = {"Rx": (ONE, ONE), "Ry": (IMAGINARY, -IMAGINARY), "H": (-IMAGINARY, -IMAGINARY)}
"""Each beam splitter convention equals Rx with these phase factors on the lower mode, before and after it."""
_LISTED_NAME_COUNT = 6
_SHIFTED_RANGE_ERROR = "its range does not start at 0. Leave out min_v, and add the offset in an Expression."
_PHASE_NOISE_ERROR = "its PS has a max_error, which only an unshared uniform angle absorbs. Set max_error to 0."


class _FreeAngle(NamedTuple):
    """The angle `multiple` * t + `offset`, for a parameter t that is uniform from `low` to `low` + 2 pi `turns`.

    `turns` is None for an unbounded parameter.
    """

    name: str
    multiple: int
    offset: float
    low: float
    turns: float | None


def is_perceval_circuit(value: object) -> bool:
    """Return whether `value` is a Perceval circuit or one of its unitary components."""
    return get_foreign_type_name(value) is not None and any(cls.__name__ == "ACircuit" for cls in type(value).__mro__)


def convert_perceval_circuit(modes: int, placed_components: Iterable[tuple[Any, Any]]) -> Circuit:
    """Convert Perceval components to a Circuit.

    Parameters
    ----------
    modes : int
        The mode count of the circuit.
    placed_components : iterable of (modes, component)
        The pairs that a Perceval Circuit yields, or that `Experiment.components` lists.
    """
    components: list[CircuitComponent] = []
    assigned_names: dict[str, None] = {}
    for outer_modes, part in placed_components:
        for inner_modes, component in part if is_perceval_circuit(part) else [(range(len(outer_modes)), part)]:
            mode_indices = tuple(int(outer_modes[0] + mode) for mode in inner_modes)
            try:
                components += _mark_uniform_angles(component, _convert_component(component, mode_indices))
            except InputError as error:
                raise type(error)(
                    f"Perceval's {type(component).__name__} on the modes {mode_indices}: {error}"
                ) from None
            assigned_names |= dict.fromkeys(
                parameter.name for parameter in component.get_parameters() if parameter.defined and not parameter.fixed
            )
    listed_names = ", ".join(list(assigned_names)[:_LISTED_NAME_COUNT]) + (
        ", ..." if len(assigned_names) > _LISTED_NAME_COUNT else ""
    )
    note = f"Perceval parameters that have a value are fixed: {listed_names}. reset_parameters() frees them."
    angle_count = len(set(map(get_parameter_name, components)) - {None})
    label = f"Perceval circuit with {format_count(angle_count, 'parameter')}"  # distinguishes depths of one design
    return Circuit(modes, tuple(components), label, notes=(note,) if assigned_names else ())


def _convert_component(component: Any, modes: tuple[int, ...]) -> Iterator[CircuitComponent]:
    """Yield the components whose product equals the Perceval `component` on `modes`."""
    type_name = get_foreign_type_name(component)
    if getattr(component, "requires_polarization", False):
        raise InputError("It acts on polarisation, which is not modelled. Give each polarisation its own mode.")
    if type_name == "LC":
        if isinstance(loss := _convert_angle(component.param("loss")), _FreeAngle):
            raise InputError(f"Its loss {quote_value(loss.name)} has no value. Give it a number from 0 to 1.")
        yield fixed_loss(modes[0], loss=loss)
        return
    if type_name not in ("BS", "PS", "PERM", "Unitary", "Barrier") or not _has_builtin_matrix(component):
        raise InputError("This component is not modelled. Use BS, PS, PERM, Unitary, Barrier and LC.")
    if type_name == "BS":
        yield from _convert_splitter(component, *modes)
    elif type_name == "PS":
        max_error = component._max_error
        if not max_error.defined or (float(max_error) and component._phi.defined):  # a uniform phase absorbs any error
            raise InputError("It has a max_error, but a phase is either fixed or uniform. Set max_error to 0.")
        # phase noise acts on PS(0) too
        yield from _convert_phase(component._phi, modes[0], _PHASE_NOISE_ERROR if float(max_error) else None) or [
            Phase(modes[0], value=ONE)
        ]
    elif type_name == "PERM":
        yield Permutation(modes, tuple(modes[image] for image in component.perm_vector))
    elif type_name == "Unitary":
        yield fixed_unitary(modes, component.compute_unitary())


def _mark_uniform_angles(source: Any, converted: Iterable[CircuitComponent]) -> list[CircuitComponent]:
    """Return `converted`, with `requires_uniform` on its free angles if they absorb a part of the Perceval `source`."""
    components = list(converted)
    if not any(map(get_parameter_name, components)):
        return components
    is_absorbed = (
        any(get_foreign_type_name(parameter) == "Expression" for parameter in vars(source).values())
        or float(getattr(source, "_max_error", 0))
        or {Fixed, Splitter} <= set(map(type, components))
    )
    return [
        replace(x, requires_uniform=True) if is_absorbed and isinstance(x, Phase | Splitter) else x for x in components
    ]


def _has_builtin_matrix(component: Any) -> bool:
    """Return whether Perceval itself computes the matrix of `component`, as opposed to a user's subclass."""
    methods = (component._compute_unitary, component.compute_unitary)
    return all(method.__module__.startswith("perceval.") for method in methods)


def _convert_splitter(component: Any, upper: int, lower: int) -> Iterator[CircuitComponent]:
    """Yield the input phases, the Rx beam splitter and the output phases of the Perceval BS `component`."""
    input_factor, output_factor = _CONVENTION_PHASES[component.convention.name]
    yield from _convert_phase(component._phi_tl, upper)
    yield from _convert_phase(component._phi_bl, lower)
    yield from _make_fixed_phases(input_factor, lower)
    theta = _convert_angle(component._theta)
    if not isinstance(theta, _FreeAngle):
        yield fixed_splitter((upper, lower), theta)
    else:
        yield from _convert_free_splitter(theta, (upper, lower))
    yield from _make_fixed_phases(output_factor, lower)
    yield from _convert_phase(component._phi_tr, upper)
    yield from _convert_phase(component._phi_br, lower)


def _convert_free_splitter(theta: _FreeAngle, modes: tuple[int, int]) -> Iterator[CircuitComponent]:
    """Yield a splitter with a positive multiple. With one turn, a fixed splitter at the least angle precedes it."""
    turns = _count_turns(theta)
    start = min(theta.multiple * t for t in (theta.low, theta.low + math.tau)) + theta.offset if turns == 1 else 0
    yield from [fixed_splitter(modes, start)] if start else []
    remainder = theta.offset - start
    absorbed = AbsorbedAngle(
        1 if theta.multiple > 0 else -1,
        fixed_splitter(modes, remainder) if remainder else None,
        _SHIFTED_RANGE_ERROR if turns == 1 and theta.low else None,
    )
    yield Splitter(modes, theta.name, turns, multiple=abs(theta.multiple), absorbed=absorbed)


def _make_fixed_phases(value: Surd, mode: int) -> list[Phase]:
    """Return a list with the phase shifter of the factor `value` on `mode`, or an empty list if `value` is 1."""
    return [] if value == 1 else [Phase(mode, value=value)]


def _convert_phase(parameter: Any, mode: int, tying_error: str | None = None) -> list[Phase]:
    """Return a list with the phase shifter of the angle `parameter` on `mode`, or an empty list if the angle is 0."""
    phi = _convert_angle(parameter)
    if not isinstance(phi, _FreeAngle):
        return [] if phi == 0 else [fixed_phase(mode, phi)]
    _count_turns(phi)
    offset = fixed_phase(mode, phi.offset) if phi.offset else None
    absorbed = AbsorbedAngle(1 if phi.multiple > 0 else -1, offset, tying_error)
    return [Phase(mode, phi.name, multiple=abs(phi.multiple), absorbed=absorbed)]


def _count_turns(angle: _FreeAngle) -> int:
    """Return 1 or 2, the range of `angle` in units of 2 pi. An unbounded angle gives 2; other ranges raise."""
    if angle.turns is None:
        return 2
    for turns in (2, 1):
        if math.isclose(angle.turns, turns, rel_tol=1e-14):
            return turns
    raise InputError(
        f"The angle of {quote_value(angle.name)} runs from {angle.low:.4g} to"
        f" {angle.low + math.tau * angle.turns:.4g}, but a free angle is uniform over a full period. Leave out min_v"
        " and max_v; Perceval cuts a range off at 0."
    )


def _convert_angle(parameter: Any) -> _FreeAngle | float | sympy.Expr:
    """Return the distribution of the Perceval `parameter` if it is free, and its value otherwise."""
    if get_foreign_type_name(parameter) != "Expression":
        if parameter.defined:
            return parameter.spv if isinstance(parameter._value, int | sympy.Expr) else float(parameter)
        return _make_free_angle(parameter, 1, 0)
    assigned_values = {variable.name: variable.spv for variable in parameter.parameters if variable.defined}
    free_parameters = [variable for variable in parameter.parameters if not variable.defined]
    if not free_parameters:
        return float(parameter)
    formula = parameter.spv.subs(
        {
            symbol: assigned_values[symbol.name]
            for symbol in parameter.spv.free_symbols
            if symbol.name in assigned_values
        }
    )
    derivatives = [formula.diff(symbol) for symbol in formula.free_symbols]
    if (
        len(free_parameters) != 1
        or len(derivatives) != 1
        or not derivatives[0].is_Number
        or not float(derivatives[0]).is_integer()
    ):
        raise InputError(
            f"The angle {quote_value(parameter.name)} is an Expression, and the only supported ones are an integer"
            " multiple of one parameter, plus a number. Let the angle itself be the parameter."
        )
    return _make_free_angle(
        free_parameters[0], int(derivatives[0]), float(formula.subs(dict.fromkeys(formula.free_symbols, 0)))
    )


def _make_free_angle(parameter: Any, multiple: int, offset: float) -> _FreeAngle:
    """Return the angle `multiple` * `parameter` + `offset`."""
    if parameter.min is None and parameter.max is None:
        return _FreeAngle(parameter.name, multiple, offset, 0, None)
    low = -math.inf if parameter.min is None else parameter.min
    high = math.inf if parameter.max is None else parameter.max
    return _FreeAngle(parameter.name, multiple, offset, low, (high - low) / math.tau)
