"""The angles of a circuit that a problem declares as parameters, which makes them data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from reptheory.errors import InputError, quote_value
from reptheory.model.circuits import Circuit
from reptheory.model.ensembles import Ensemble
from reptheory.model.parameter_constraints import ParameterSymbols
from reptheory.model.problem import Problem
from reptheory.parsing.fixed_components import parse_exact_angle
from reptheory.parsing.input_types import NumberLike
from reptheory.parsing.parameter_names import parse_parameters


def mark_data_angles(ensemble: Ensemble, parameters: ParameterSymbols) -> Ensemble:
    """Return `ensemble`, in which each free angle of a circuit that is among `parameters` has become data."""
    if not isinstance(ensemble, Circuit) or not parameters:
        return ensemble
    declared_names = {parameter.name for parameter in parameters}
    for angle in ensemble.parameters:
        if (base_name := angle.partition("[")[0]) != angle and base_name in declared_names:
            raise InputError(
                f"{quote_value(base_name)} is a parameter of the problem, but the {ensemble.label} has the free angle"
                f" {quote_value(angle)}, which is averaged. For data, write repeated(..., shared={base_name!r})."
                " Otherwise rename one of the two."
            )
    data_names = [name for name in ensemble.parameters if name in declared_names]
    return replace(ensemble, data=(*ensemble.data, *data_names)) if data_names else ensemble


def declare_data_parameters(problem: Problem) -> Problem:
    """Return `problem` with each data angle among its parameters. Data may occur in the circuit only."""
    circuit = mark_data_angles(problem.ensemble, problem.parameters)
    if not isinstance(circuit, Circuit) or not circuit.data:
        return problem
    if ambiguous_names := problem.operand_symbols.intersection(circuit.data):
        raise InputError(
            f"{quote_value(min(ambiguous_names))} is an angle of the {circuit.label}, and also a symbol in the state,"
            " the observable or the noise. Data enters through the circuit alone, so rename one of the two."
        )
    undeclared_names = sorted(set(circuit.data) - {parameter.name for parameter in problem.parameters})
    return replace(problem, ensemble=circuit, parameters=parse_parameters([*problem.parameters, *undeclared_names]))


def assign_data_values(problem: Problem, data: str | Mapping[str, NumberLike] | None) -> Problem:
    """Return `problem` at the values `data`, such as "x=pi/3, y=0.5", which must cover its data angles exactly."""
    if isinstance(data, str):
        items = [(name.strip(), value) for name, _, value in (item.partition("=") for item in data.split(","))]
        if len(dict(items)) < len(items) or not all(value.strip() for _, value in items):
            raise InputError(f"`data` is {quote_value(data)}, but it must give each name one value, as in 'x=pi/3'.")
        data = dict(items)
    if not isinstance(values := {} if data is None else data, Mapping):
        raise InputError(f"`data` is {quote_value(data)}, but it must be text such as 'x=pi/3', or a mapping.")
    if unknown_names := values.keys() - problem.data_symbols:
        raise InputError(
            f"`data` gives a value to {quote_value(min(map(str, unknown_names)))}, which is not an unassigned data"
            " angle. Data is an angle of the circuit that is named in `parameters`."
        )
    if missing_names := sorted(problem.data_symbols - values.keys()):
        raise InputError(
            f"The data {missing_names[0]} needs a value here. Give one, as in `data='{missing_names[0]}=1'`."
        )
    angles = {name: parse_exact_angle(x) if isinstance(x, str) else x for name, x in values.items()}
    return problem.at(**angles) if angles else problem


def validate_shared_angles(parts: Sequence[Circuit]) -> None:
    """Raise InputError if two of the circuits `parts`, which are to be joined, give one angle two distributions."""
    distributions: dict[str, object] = {}
    for part in parts:
        for name in part.parameters:
            if distributions.setdefault(name, part.distributions.get(name)) != part.distributions.get(name):
                raise InputError(
                    f"Two circuits of the list share the angle {quote_value(name)}, but give it different"
                    " distributions. Rename one, or give `angles` for the whole list."
                )
