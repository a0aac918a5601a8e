"""The keyword options of a problem. An option added here is accepted by every function that takes a problem."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

from reptheory.parsing.input_types import (
    EnsembleLike,
    MatrixLike,
    NoiseModel,
    NumberLike,
    NumbersLike,
    ParametersLike,
    PostselectionLike,
    SizeLike,
    StatisticsLike,
)


class SharedProblemOptions(TypedDict, total=False):
    """The options that have one value for all the problems of a table."""

    parameters: ParametersLike | None
    noise: NoiseModel | None
    g2_distinguishable: bool | None
    overlaps: MatrixLike | None
    input_transmittances: NumbersLike | None
    detectors: str | Sequence[str] | None
    efficiencies: NumbersLike | None


class ExperimentOptions(SharedProblemOptions, total=False):
    """The shared options, and those that a table can sweep: statistics, sizes, ensemble and scalar noise values."""

    statistics: StatisticsLike | None
    modes: SizeLike | None
    photons: SizeLike | None
    ensemble: EnsembleLike | None
    depth: SizeLike | None
    angles: str | None
    transmittance: NumberLike | None
    brightness: NumberLike | None
    indistinguishability: NumberLike | None
    g2: NumberLike | None


class ProblemOptions(ExperimentOptions, total=False):
    """Every option of one problem, other than its state and its observable. None selects the default."""

    postselect: PostselectionLike | None


def list_given_options(options: Mapping[str, object]) -> list[str]:
    """Return the names of the `options` that are not None. Raise TypeError for an unknown name, as Python does.

    Examples
    --------
    >>> list_given_options({"modes": 4, "photons": None})
    ['modes']
    """
    known_names = ["state", "observable", *ProblemOptions.__annotations__]
    for name in options:
        if name not in known_names:
            raise TypeError(f"Got an unexpected keyword argument {name!r}. A problem takes {', '.join(known_names)}.")
    return [name for name, value in options.items() if value is not None]
