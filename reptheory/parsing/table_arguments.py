"""Splitting of the arguments of `table`: a list is several values, unless it is one pattern, matrix or circuit."""

import numbers
import re
from collections.abc import Sequence
from typing import cast

import sympy

from reptheory.errors import InputError
from reptheory.model.circuits import CircuitComponent
from reptheory.model.problem import Problem
from reptheory.model.statistics import Statistics, parse_statistics
from reptheory.parsing.foreign_types import get_foreign_type_name
from reptheory.parsing.input_types import EnsembleLike, ObservableLike, StateLike, StatisticsLike
from reptheory.parsing.matrix_input import is_matrix


class RepeatedOption(tuple[str, ...]):
    """The values of a repeated command-line option. Each is a complete state or observable, never an occupation."""


def split_states(value: object) -> Sequence[StateLike | Problem | None]:
    """Return the states in `value`. A list of occupation numbers or a square matrix is one state.

    Examples
    --------
    >>> split_states([1, 0]), split_states(["1,1", [2, 0]])
    ([[1, 0]], ['1,1', [2, 0]])
    """
    items = _split_unless_matrix(value)
    is_pattern = not isinstance(value, RepeatedOption) and all(map(_is_occupation, items))
    return cast(list[StateLike], [value] if is_pattern else items)


def split_observables(value: object) -> Sequence[ObservableLike | None]:
    """Return the observables in `value`. A square matrix is one observable."""
    return cast(list[ObservableLike], _split_unless_matrix(value))


def split_ensembles(value: object) -> Sequence[EnsembleLike | None]:
    """Return the ensembles in `value`. A list that contains a component is one circuit."""
    is_several = (
        isinstance(value, list | tuple) and value and not any(isinstance(item, CircuitComponent) for item in value)
    )
    return cast(list[EnsembleLike], value if is_several else [value])


def split_statistics(value: StatisticsLike | Sequence[StatisticsLike] | None) -> Sequence[Statistics | None]:
    """Return the distinct statistics in `value`, or [None] if it gives none."""
    items = value if isinstance(value, list | tuple) else [] if value is None else [value]
    return list(dict.fromkeys(parse_statistics(cast(StatisticsLike, item)) for item in items)) or [None]


def _split_unless_matrix(value: object) -> list[object]:
    """Return the items of a list or tuple, or [`value`] for a square matrix or any other value."""
    if not isinstance(value, list | tuple) or get_foreign_type_name(value):
        return [value]
    if not value:
        raise InputError("The list of states or observables is empty. Give at least one.")
    is_square = is_matrix(value) and all(len(row) == len(value) and not is_matrix(row) for row in value)
    return [value] if is_square else list(value)


def _is_occupation(item: object) -> bool:
    return isinstance(item, numbers.Number | sympy.Expr) or (
        isinstance(item, str) and bool(re.fullmatch("[0-9]+", item))
    )
