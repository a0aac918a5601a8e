"""The ensembles that the interferometer can be drawn from."""

from dataclasses import dataclass
from typing import ClassVar, final

from reptheory.model.circuits import Circuit


@final
@dataclass(frozen=True)
class Haar:
    """The Haar measure: the uniform distribution on the m x m unitaries.

    Examples
    --------
    >>> from reptheory import read_problem
    >>> read_problem("1,1", "n0").ensemble
    Haar()
    """

    name: ClassVar[str] = "haar"
    label: ClassVar[str] = "haar"
    depth: ClassVar[None] = None
    parameters: ClassVar[tuple[str, ...]] = ()
    rounded: ClassVar[tuple[str, ...]] = ()
    random_variable: ClassVar[str] = "$U$"
    sample_description: ClassVar[str] = "Haar samples"


@final
@dataclass(frozen=True)
class Orthogonal:
    """The Haar measure on O(m): the uniform distribution on the real m x m interferometers.

    Examples
    --------
    >>> from reptheory import read_problem
    >>> read_problem("1,1", "n0", ensemble="orthogonal").ensemble
    Orthogonal()
    """

    name: ClassVar[str] = "orthogonal"
    label: ClassVar[str] = "orthogonal"
    depth: ClassVar[None] = None
    parameters: ClassVar[tuple[str, ...]] = ()
    rounded: ClassVar[tuple[str, ...]] = ()
    random_variable: ClassVar[str] = "the orthogonal matrix"
    sample_description: ClassVar[str] = "orthogonal Haar samples"


@final
@dataclass(frozen=True)
class Matchgate:
    """The Haar measure on SO(2m): the uniform distribution on the fermionic Gaussian unitaries of m modes.

    These rotate the 2m Majorana operators. They conserve the parity of the particle number, but not the number.

    Examples
    --------
    >>> from reptheory import read_problem
    >>> read_problem("1,0", "n0", statistics="fermion", ensemble="matchgate").ensemble
    Matchgate()
    """

    name: ClassVar[str] = "matchgate"
    label: ClassVar[str] = "matchgate"
    depth: ClassVar[None] = None
    parameters: ClassVar[tuple[str, ...]] = ()
    rounded: ClassVar[tuple[str, ...]] = ()
    random_variable: ClassVar[str] = "the matchgate unitary"
    sample_description: ClassVar[str] = "matchgate samples"


Ensemble = Haar | Orthogonal | Matchgate | Circuit
"""Every ensemble has a `name` and a `label` for reports, a mesh `depth` or None, the names of its free `parameters`,
its `rounded` inputs, and the phrases `random_variable` and `sample_description`."""
