"""Imperfect sources and detectors. Each value is a Surd: a rational number, or a rational function of parameters."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import sympy

from reptheory.errors import InputError, quote_value
from reptheory.exact.domains import Scalar, Surd, make_symbol
from reptheory.exact.hypergeometric_sums import SymbolValues
from reptheory.exact.surd import ONE, ZERO, collect_symbols
from reptheory.exact.sympy_conversion import to_plain_sympy
from reptheory.model.fock_matrix import MatrixEntries, find_positivity_conditions
from reptheory.model.parameter_constraints import ParameterConstraints, build_finiteness_conditions, format_assignments
from reptheory.model.scope import SignCondition

type OverlapMatrix = tuple[tuple[Surd, ...], ...]
type NoiseSetting = Surd | tuple[NoiseSetting, ...] | str | bool | None
"""The value of one noise option."""
type DetectorKind = Literal["pnr", "threshold"]

OVERLAP_SYMBOL, TWO_PHOTON_SYMBOL = "overlap__", "pair__"
"""Placeholders for sqrt(V) and p2 when these are roots of parameters. No parameter can have these names."""


@dataclass(frozen=True)
class Source:
    """The model of imperfect single-photon sources, with the conventions of Perceval's NoiseModel.

    Each requested photon has its own source, which emits two photons with probability p2, one with
    probability B - p2, and otherwise none. The main photon is in the shared internal state with probability
    sqrt(V), and otherwise in an internal state orthogonal to all others.

    Parameters
    ----------
    brightness : number
        The probability B that a source emits at least one photon.
    indistinguishability : number
        The Hong-Ou-Mandel visibility V of two photons.
    g2 : number
        The second-order correlation g2(0), which determines p2. It must satisfy 2 B g2 <= 1.
    g2_distinguishable : bool
        Whether the second photon of a source is orthogonal to all others.
    overlaps : tuple of tuple of Surd, optional
        The Gram matrix of the internal states. It excludes `indistinguishability`.
    input_losses : tuple of Surd, optional
        One transmittance for each mode that the state lists.

    Examples
    --------
    >>> source = Source(indistinguishability=Surd.from_value(1) / 2)
    >>> source.overlap, source.identical
    (sqrt(2)/2, False)
    """

    brightness: Surd = ONE
    indistinguishability: Surd = ONE
    g2: Surd = ZERO
    g2_distinguishable: bool = True
    """Whether a source's second photon is orthogonal to all others, rather than in the shared internal state."""
    overlaps: OverlapMatrix | None = None
    """The inner products <phi_i|phi_j> of the photons' internal states, with the photons in the order of the modes."""
    input_losses: tuple[Surd, ...] | None = None
    """One transmittance for each mode that the state lists."""

    def __post_init__(self) -> None:
        for name in ("brightness", "indistinguishability", "g2"):
            object.__setattr__(self, name, validate_probability(getattr(self, name), f"The {name}"))
        object.__setattr__(self, "input_losses", validate_probabilities(self.input_losses, "An input transmittance"))
        object.__setattr__(self, "g2_distinguishable", self.g2_distinguishable or not self.g2)
        if self._discriminant_condition.truth_value is False:
            raise InputError(
                f"No source of brightness {self.brightness} has g2 = {self.g2}: 2 * brightness * g2 is at most 1."
                " Reduce one of them, and model further loss with `transmittance`."
            )
        if self.overlaps is not None:
            rows = tuple(tuple(map(Surd.from_value, row)) for row in self.overlaps)
            _find_gram_conditions(rows)
            if self.indistinguishability != 1:
                raise InputError(
                    "`indistinguishability` and `overlaps` both specify the photons' internal states. Give one of"
                    " them: an indistinguishability V means the overlap sqrt(V) between every two photons."
                )
            object.__setattr__(self, "overlaps", None if all(x == 1 for row in rows for x in row) else rows)

    @property
    def nonideal_options(self) -> list[str]:
        """The names of the options that differ from their ideal values."""
        is_nonideal_by_name = {
            "brightness": self.brightness != 1,
            "indistinguishability": self.indistinguishability != 1,
            "g2": bool(self.g2),
            "overlaps": self.overlaps is not None,
            "input_transmittances": self.input_losses is not None,
        }
        return [name for name, is_nonideal in is_nonideal_by_name.items() if is_nonideal]

    @property
    def is_ideal(self) -> bool:
        """Whether the source emits exactly the requested state."""
        return not self.nonideal_options

    @property
    def identical(self) -> bool:
        """Whether all emitted photons have the same internal state."""
        return self.indistinguishability == 1 and self.overlaps is None and not (self.g2 and self.g2_distinguishable)

    @property
    def overlap(self) -> Surd:
        """sqrt(V), or a placeholder symbol if V contains parameters."""
        value = self.indistinguishability.rational_value
        return Surd.from_value(make_symbol(OVERLAP_SYMBOL)) if value is None else Surd.sqrt(value)

    @property
    def two_photon_probability(self) -> Surd:
        """p2 = (1 - B g2 - sqrt(1 - 2 B g2)) / g2, or a placeholder symbol if the root contains parameters."""
        if not self.g2:
            return ZERO
        if (radicand := self._discriminant_condition.value.rational_value) is None:
            return Surd.from_value(make_symbol(TWO_PHOTON_SYMBOL))
        return (1 - self.brightness * self.g2 - Surd.sqrt(radicand)) / self.g2

    @property
    def placeholder_definitions(self) -> dict[sympy.Symbol, sympy.Expr]:
        """The placeholders of `overlap` and `two_photon_probability`, as expressions in the user's parameters."""
        definitions = {}
        if self.indistinguishability.symbols:
            definitions[sympy.Symbol(OVERLAP_SYMBOL)] = sympy.sqrt(to_plain_sympy(self.indistinguishability))
        if self._discriminant_condition.symbols:
            b, g2 = to_plain_sympy(self.brightness), to_plain_sympy(self.g2)
            # This form of p2 has no pole at g2 = 0.
            definitions[sympy.Symbol(TWO_PHOTON_SYMBOL)] = b**2 * g2 / (1 - b * g2 + sympy.sqrt(1 - 2 * b * g2))
        return definitions

    @cached_property
    def constraints(self) -> ParameterConstraints:
        """The constraints under which the parameters describe a physical source."""
        range_conditions = build_probability_conditions(
            [self.brightness, self.indistinguishability, self.g2, *(self.input_losses or ())]
        )
        other_conditions = [self._discriminant_condition, *_find_gram_conditions(self.overlaps or ())]
        return ParameterConstraints().with_conditions(
            [*range_conditions, *(condition for condition in other_conditions if condition.truth_value is None)]
        )

    @cached_property
    def symbols(self) -> frozenset[str]:
        """The names of the parameters in the source's options."""
        overlaps = (x for row in self.overlaps or () for x in row)
        return collect_symbols(
            [self.brightness, self.indistinguishability, self.g2, *(self.input_losses or ()), *overlaps]
        )

    def substitute(self, values: SymbolValues) -> Source:
        """Return the source with parameters replaced by `values`."""
        if self.symbols.isdisjoint(values):
            return self
        brightness, indistinguishability, g2 = substitute_each(
            (self.brightness, self.indistinguishability, self.g2), values
        )
        overlaps = self.overlaps and tuple(substitute_each(row, values) for row in self.overlaps)
        losses = self.input_losses and substitute_each(self.input_losses, values)
        return Source(brightness, indistinguishability, g2, self.g2_distinguishable, overlaps, losses)

    @cached_property
    def _discriminant_condition(self) -> SignCondition:
        """The condition 1 - 2 B g2 >= 0, under which p2 is real."""
        return SignCondition(1 - 2 * self.brightness * self.g2, ">=")


@dataclass(frozen=True)
class Detectors:
    """The detectors on the output modes. A threshold detector reports 1 for any nonzero number of photons.

    Parameters
    ----------
    kind : {"pnr", "threshold"} or tuple of these
        Photon-number-resolving or threshold detectors: one kind for all modes, or one per mode.
    efficiencies : tuple of numbers, optional
        The detection probability of a photon, for each output mode. The default is 1.

    Examples
    --------
    >>> Detectors("threshold").nonideal_options
    ['detectors']
    """

    kind: DetectorKind | tuple[DetectorKind, ...] = "pnr"
    """One kind for all output modes, or one per mode. In a Problem, a tuple always contains both kinds."""
    efficiencies: tuple[Surd, ...] | None = None
    """The detection probability for each output mode, or None if all are 1."""

    def __post_init__(self) -> None:
        for kind in self.kind if isinstance(self.kind, tuple) else [self.kind]:
            if kind not in ("pnr", "threshold"):
                raise InputError(
                    f"The detectors are {quote_value(kind)}, but they must be pnr or threshold, or a list with one"
                    " of these for each mode."
                )
        object.__setattr__(self, "efficiencies", validate_probabilities(self.efficiencies, "A detector's efficiency"))

    @property
    def nonideal_options(self) -> list[str]:
        """The names of the options that differ from their ideal values."""
        return ["detectors"] * (self.kind != "pnr") + ["efficiencies"] * (self.efficiencies is not None)

    @property
    def is_ideal(self) -> bool:
        """Whether all detectors are photon-number-resolving and have efficiency 1."""
        return not self.nonideal_options

    @property
    def is_mixed(self) -> bool:
        """Whether `kind` is given per mode."""
        return isinstance(self.kind, tuple)

    @property
    def unequal_efficiencies(self) -> tuple[Surd, ...] | None:
        """`efficiencies` if they differ between modes. Otherwise None, since a shared efficiency is uniform loss."""
        return self.efficiencies if len(set(self.efficiencies or ())) > 1 else None

    def is_threshold(self, mode: int) -> bool:
        """Return whether the output mode `mode` has a threshold detector."""
        return (self.kind[mode] if isinstance(self.kind, tuple) else self.kind) == "threshold"

    def get_detected_count(self, mode: int, photons: int) -> int:
        """Return the count that the detector on `mode` reports when it absorbs `photons` photons."""
        return min(photons, 1) if self.is_threshold(mode) else photons

    def substitute(self, values: SymbolValues) -> Detectors:
        """Return the detectors with parameters replaced by `values`."""
        return replace(self, efficiencies=self.efficiencies and substitute_each(self.efficiencies, values))


def validate_probability(value: Scalar, subject: str) -> Surd:
    """Return `value` as a Surd. Raise InputError about `subject` if it is irrational, or a number outside [0, 1]."""
    probability = validate_rational(value, subject)
    if (number := probability.rational_value) is not None and not 0 <= number <= 1:
        raise InputError(f"{subject} is {probability}, but it must be from 0 to 1. Write 70 percent as 0.7 or 70%.")
    return probability


def validate_rational(value: Scalar, subject: str) -> Surd:
    """Return `value` as a Surd. Raise InputError about `subject` unless it is real, rational, and free of m and n."""
    number = Surd.from_value(value)
    if number.root_free_value is None:
        raise InputError(f"{subject} is {number}, but it must be real and rational. Use a fraction, or a parameter.")
    if size_symbols := sorted(number.symbols & {"m", "n"}):
        raise InputError(
            f"{subject} is {number}, but it cannot depend on {size_symbols[0]}. Use a number, or a parameter."
        )
    return number


def validate_probabilities(values: Iterable[Scalar] | None, subject: str) -> tuple[Surd, ...] | None:
    """Apply `validate_probability` to each of `values`. Return the results, or None if all are 1."""
    probabilities = tuple(validate_probability(value, subject) for value in values or ())
    return None if all(probability == 1 for probability in probabilities) else probabilities


def build_probability_conditions(values: Iterable[Surd]) -> list[SignCondition]:
    """Return the conditions under which the symbolic elements of `values` are finite and in [0, 1]."""
    symbolic_values = [value for value in values if value.symbols]
    return [
        *(SignCondition(margin, ">=") for value in symbolic_values for margin in (value, 1 - value)),
        *build_finiteness_conditions(symbolic_values),
    ]


def substitute_each(numbers: tuple[Surd, ...], values: SymbolValues) -> tuple[Surd, ...]:
    """Return `numbers` with parameters replaced by `values`. Raise InputError at a pole."""
    try:
        return tuple(number.substitute(values) for number in numbers)
    except ZeroDivisionError:
        assignment_text = format_assignments(values, collect_symbols(numbers))
        raise InputError(
            f"{quote_value(list(numbers))} divides by zero at {assignment_text}. Use other values."
        ) from None


def _find_gram_conditions(rows: OverlapMatrix) -> list[SignCondition]:
    """Return the conditions for `rows` to be a Gram matrix of unit vectors. Raise InputError if it cannot be one."""
    hint = "Overlaps are the inner products of unit vectors, as in [[1,1/2],[1/2,1]]."
    if any(len(row) != len(rows) for row in rows):
        raise InputError(f"The overlaps are not a square matrix. {hint}")
    entries: MatrixEntries = {((i,), (j,)): x for i, row in enumerate(rows) for j, x in enumerate(row) if x}
    if size_symbols := sorted(collect_symbols(entries.values()) & {"m", "n"}):
        raise InputError(f"The overlaps cannot depend on {size_symbols[0]}. Use numbers, or parameters.")
    for i, row in enumerate(rows):
        if row[i] != 1:
            raise InputError(f"The overlap of photon {i} with itself is {row[i]}, but it must be 1. {hint}")
        for j in range(i):
            if row[j] != rows[j][i].conjugate():
                raise InputError(
                    f"The overlaps are not Hermitian: entry {i},{j} is {row[j]}, and entry {j},{i} is {rows[j][i]}."
                    " Make each the conjugate of the other."
                )
    conditions = find_positivity_conditions(entries)
    if conditions is None:
        raise InputError(f"The overlaps have a negative eigenvalue, so they are not a Gram matrix. {hint}")
    return [*conditions, *build_finiteness_conditions(entries.values())]
