"""The exchange statistics of the particles."""

import math
from dataclasses import dataclass
from typing import ClassVar, final

from reptheory.errors import InputError, quote_value
from reptheory.representations.dual_pairs import BOSONIC_PAIR, FERMIONIC_PAIR, DualPair


@final
@dataclass(frozen=True)
class Bosons:
    """Bose-Einstein statistics: the mode operators commute, and a mode holds any number of particles.

    Examples
    --------
    >>> from reptheory import read_problem
    >>> read_problem("1,1", "n0").statistics
    Bosons()
    """

    name: ClassVar[str] = "boson"
    particle_name: ClassVar[str] = "photon"
    max_occupation: ClassVar[float] = math.inf
    dual_pair: ClassVar[DualPair] = BOSONIC_PAIR


@final
@dataclass(frozen=True)
class Fermions:
    """Fermi-Dirac statistics: the mode operators anticommute, and a mode holds at most one particle.

    A ket is its creation operators in ascending order of modes, so |1,0,1> is adag0*adag2 on the vacuum.

    Examples
    --------
    >>> from reptheory import read_problem
    >>> read_problem("1,1,0", "n0", statistics="fermion").statistics
    Fermions()
    """

    name: ClassVar[str] = "fermion"
    particle_name: ClassVar[str] = "fermion"
    max_occupation: ClassVar[float] = 1
    dual_pair: ClassVar[DualPair] = FERMIONIC_PAIR


Statistics = Bosons | Fermions
"""Every statistics has the `name` that selects it, a `particle_name`, a `max_occupation` and a `dual_pair`."""
BOSONS, FERMIONS = Bosons(), Fermions()


def parse_statistics(value: str | Statistics | None) -> Statistics:
    """Return the statistics that `value` names, in the singular or the plural. None selects bosons."""
    if value is None or isinstance(value, Statistics):
        return value or BOSONS
    for statistics in (BOSONS, FERMIONS):
        if isinstance(value, str) and value.strip().lower().removesuffix("s") == statistics.name:
            return statistics
    raise InputError(f"`statistics` is {quote_value(value)}, but it must be boson or fermion.")
