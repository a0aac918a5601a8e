"""Type aliases for accepted input. Protocols describe other libraries' objects, so that none of them is imported."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from os import PathLike
from typing import Any, Protocol, SupportsComplex, SupportsFloat, SupportsIndex, runtime_checkable

import sympy

from reptheory.exact.surd import Surd
from reptheory.model.circuits import Circuit, CircuitComponent
from reptheory.model.ensembles import Ensemble, Haar, Matchgate, Orthogonal
from reptheory.model.fock_matrix import FockMatrix
from reptheory.model.multi_sector_states import InputState
from reptheory.model.observables import OperatorExpression, SymbolicFockProjector
from reptheory.model.postselection_rules import PostselectionRule
from reptheory.model.sector import Occupations
from reptheory.model.statistics import Statistics


@runtime_checkable
class HasFockMatrix(Protocol):
    """An object that converts itself to a matrix in the Fock basis, as `Operator` does."""

    def to_fock_matrix(self) -> FockMatrix:
        """Return the entries in the orthonormal basis."""


class ArrayLike(Protocol):
    """A matrix of NumPy, SciPy or SymPy, QuTiP's Qobj, or Perceval's DensityMatrix."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""


class PostSelect(Protocol):
    """Perceval's PostSelect."""

    @property
    def has_condition(self) -> bool:
        """Whether it can reject an outcome."""


class NoiseModel(Protocol):
    """Perceval's NoiseModel."""

    g2_distinguishable: bool


class Experiment(Protocol):
    """Perceval's Experiment or Processor."""

    @property
    def circuit_size(self) -> int:
        """The number of modes, heralds included."""


class PercevalCircuit(Protocol):
    """Perceval's Circuit, or one of its components."""

    @property
    def requires_polarization(self) -> bool:
        """Whether it acts on polarisation."""


class OpenFermionOperator(Protocol):
    """OpenFermion's FermionOperator or MajoranaOperator."""

    @property
    def terms(self) -> Mapping[tuple[Any, ...], object]:
        """The coefficient of each product. A factor is (mode, 1) for a+, (mode, 0) for a, or a Majorana index."""


type StatisticsLike = str | Statistics
type CircuitPart = str | PathLike[str] | Circuit | CircuitComponent | PercevalCircuit
type CircuitLike = CircuitPart | Sequence[CircuitPart]
type EnsembleLike = CircuitLike | Ensemble | type[Haar | Orthogonal | Matchgate] | Experiment
type NumberLike = str | complex | Fraction | Decimal | Surd | sympy.Expr | SupportsFloat | SupportsComplex
type NumbersLike = str | Iterable[NumberLike]
type RangeLike = NumberLike | Iterable[NumberLike]
type SizeLike = str | SupportsIndex | sympy.Expr
type SizesLike = SizeLike | Iterable[SizeLike]
type ParametersLike = str | sympy.Symbol | Iterable[str | sympy.Symbol]
type PatternLike = str | Iterable[NumberLike]
type MatrixLike = str | Sequence[Sequence[NumberLike]] | ArrayLike | FockMatrix | HasFockMatrix
type StateLike = InputState | PatternLike | MatrixLike | Experiment
type PostselectionLike = str | PostselectionRule | PostSelect
type PostselectionsLike = PostselectionLike | Sequence[PostselectionLike]
type ObservableLike = (
    NumberLike
    | OperatorExpression
    | SymbolicFockProjector
    | MatrixLike
    | PostSelect
    | OpenFermionOperator
    | Callable[[Occupations], NumberLike]
)
