"""Exact sparse matrices in the orthonormal Fock basis, and the validation of density matrices.

Positive semidefiniteness is decided exactly. A sparse numeric block uses symmetric Gaussian elimination,
and a dense rational one uses Descartes' rule of signs on its characteristic polynomial. For a block with
parameters, the Faddeev-LeVerrier recurrence gives the conditions that the parameters must satisfy.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from flint import fmpq_mat

from reptheory.errors import InputError, validate_size
from reptheory.exact.decimals import mark_inexact
from reptheory.exact.hypergeometric_sums import SymbolValues
from reptheory.exact.surd import ZERO, Surd, collect_symbols, sum_by_key
from reptheory.limits import (
    MAX_DENSE_POSITIVITY_ROWS,
    MAX_POSITIVITY_STEPS,
    MAX_SYMBOLIC_DENSITY_ROWS,
)
from reptheory.model.parameter_constraints import ParameterConstraints, build_finiteness_conditions
from reptheory.model.rounding import APPROXIMATE, shift_to_positive_semidefinite, symmetrise_rounded_matrix
from reptheory.model.scope import SignCondition
from reptheory.model.sector import Occupations, Sector, format_ket

if TYPE_CHECKING:
    from scipy.sparse import csr_array

type MatrixEntries = Mapping[tuple[Occupations, Occupations], Surd]


@dataclass(frozen=True)
class FockMatrix:
    """The nonzero entries <s|X|t> of an operator on one sector."""

    sector: Sector
    entries: MatrixEntries = field(hash=False)
    label: str = field(default="a matrix", compare=False)
    constraints: ParameterConstraints = field(default=ParameterConstraints(), compare=False, repr=False)

    @cached_property
    def symbols(self) -> frozenset[str]:
        """The names of the symbols in the entries and the constraints."""
        return collect_symbols([*self.entries.values(), *(sign.value for sign in self.constraints.conditions)])

    def with_constraints(self, constraints: ParameterConstraints) -> FockMatrix:
        """Return the matrix with `constraints` added, along with the conditions for its entries to be finite."""
        return replace(
            self,
            constraints=(self.constraints | constraints).with_conditions(
                build_finiteness_conditions(self.entries.values())
            ),
        )

    def substitute(self, values: SymbolValues) -> FockMatrix:
        """Return the matrix with symbols replaced by `values`."""
        if self.symbols.isdisjoint(values):
            return self
        constraints = self.constraints.substitute(values, self.label)
        entries = sum_by_key((key, value.substitute(values)) for key, value in self.entries.items())
        return replace(self, entries=entries, constraints=constraints)

    def ensure_hermitian(self, subject: str) -> FockMatrix:
        """Return the matrix, symmetrised if it is Hermitian only up to rounding error.

        Raise InputError, with a message that opens with `subject`, if it is not Hermitian.
        """
        rounding = self.constraints.rounding
        if (entries := symmetrise_rounded_matrix(self.entries, rounding)) is not self.entries:
            return self._with_approximate_entries(entries)
        for (s, t), value in self.entries.items():
            transposed = self.entries.get((t, s), ZERO)
            if transposed != value.conjugate() and not rounding.is_negligible(transposed - value.conjugate(), value):
                if rounding:
                    value, transposed = mark_inexact(value), mark_inexact(transposed)
                raise InputError(
                    f"{subject} is not Hermitian: its entry in row {format_ket(s)} and column {format_ket(t)} is"
                    f" {value}, and the transposed entry is {transposed}. Add the conjugate transpose."
                )
        return self

    def _with_approximate_entries(self, entries: MatrixEntries) -> FockMatrix:
        """Return the matrix with the corrected `entries`, marked as approximate."""
        return replace(self, entries=entries, constraints=self.constraints | ParameterConstraints(rounding=APPROXIMATE))

    def to_sparse(self) -> csr_array:
        """Return the numeric entries as a complex SciPy array, in the order of `sector.basis`."""
        from scipy.sparse import csr_array

        positions = self.sector.positions
        indices = [positions[s] for s, _ in self.entries], [positions[t] for _, t in self.entries]
        return csr_array((list(map(complex, self.entries.values())), indices), (len(positions),) * 2, dtype=complex)

    @property
    def trace(self) -> Surd:
        """The sum of the diagonal entries."""
        return Surd.sum(value for (s, t), value in self.entries.items() if s == t)

    def validate_unit_trace(self) -> None:
        """Raise InputError unless the trace is exactly 1."""
        if (trace := self.trace) != 1:
            trace = mark_inexact(trace) if self.constraints.rounding else trace
            raise InputError(f"The density matrix has trace {trace}, but a state has trace 1. Divide it by its trace.")

    def ensure_density_matrix(self) -> FockMatrix:
        """Return the matrix if it is Hermitian, has trace 1 and is positive semidefinite; otherwise raise InputError.

        If positivity depends on parameters, it is added to the constraints. A matrix of floats must be a density
        matrix only up to rounding error, and is replaced by an exact density matrix within that error.
        """
        matrix = self.ensure_hermitian("The density matrix")
        rounding = matrix.constraints.rounding
        if not rounding.is_negligible(matrix.trace - 1):
            matrix.validate_unit_trace()
        if matrix.trace != 1:
            matrix = matrix._with_approximate_entries(_divide_by_trace(matrix.entries))
        is_decided_exactly = matrix.symbols or not matrix.constraints.rounding
        if is_decided_exactly and (conditions := find_positivity_conditions(matrix.entries)) is not None:
            return matrix.with_constraints(ParameterConstraints(tuple(conditions)))
        if (
            rounding.tolerance
            and not matrix.symbols
            and (entries := shift_to_positive_semidefinite(matrix.entries, rounding))
        ):
            return matrix._with_approximate_entries(_divide_by_trace(entries))
        raise InputError(
            "The density matrix has a negative eigenvalue, but it must be positive semidefinite. Check its signs, and"
            " that each |rho_st|^2 is at most rho_ss rho_tt."
        )


def _divide_by_trace(entries: MatrixEntries) -> MatrixEntries:
    trace = Surd.sum(value for (s, t), value in entries.items() if s == t)
    return {key: value / trace for key, value in entries.items()}


def find_positivity_conditions(entries: MatrixEntries) -> list[SignCondition] | None:
    """Return the conditions on the parameters under which the Hermitian matrix `entries` is positive semidefinite.

    Return None if the numeric block or a parameter-free condition shows that an eigenvalue is negative.
    """
    symbolic_blocks = _find_symbolic_blocks(entries)
    conditions = [condition for rows in symbolic_blocks for condition in _compute_block_conditions(entries, rows)]
    symbolic_rows = {s for rows in symbolic_blocks for s in rows}
    numeric_entries = {key: value for key, value in entries.items() if key[0] not in symbolic_rows}
    if not _is_positive_semidefinite(numeric_entries) or any(
        condition.truth_value is False for condition in conditions
    ):
        return None
    return [condition for condition in conditions if condition.truth_value is None]


def _find_symbolic_blocks(entries: MatrixEntries) -> list[list[Occupations]]:
    """Return the row indices of each connected diagonal block that contains a symbol."""
    symbolic_rows = {s for (s, _), value in entries.items() if value.symbols}
    if not symbolic_rows:
        return []
    import networkx as nx

    return [sorted(rows) for rows in nx.connected_components(nx.Graph(list(entries))) if rows & symbolic_rows]


def _compute_block_conditions(entries: MatrixEntries, rows: list[Occupations]) -> list[SignCondition]:
    """Return the conditions for the Hermitian block on `rows` to be positive semidefinite.

    Every elementary symmetric function of the eigenvalues must be nonnegative. The Faddeev-LeVerrier
    recurrence computes these functions.
    """
    validate_size(
        len(rows),
        MAX_SYMBOLIC_DENSITY_ROWS,
        "The number of coupled rows in a state with parameters",
        "Give it as a mixture.",
    )
    block = {(s, t): entries.get((s, t), ZERO) for s in rows for t in rows}
    iterate, conditions = block, []
    for order in range(1, len(rows) + 1):
        symmetric_function = Surd.sum(iterate[s, s] for s in rows) / order
        conditions.append(SignCondition(symmetric_function, ">="))
        iterate = {
            (s, t): block[s, t] * symmetric_function - Surd.sum(block[s, u] * iterate[u, t] for u in rows)
            for s, t in block
        }
    return conditions


def _is_positive_semidefinite(entries: MatrixEntries) -> bool:
    """Return whether the numeric Hermitian matrix `entries` is positive semidefinite."""
    coupled_rows = {s: None for s, t in entries if s != t}
    if any(value.compute_sign() < 0 for (s, t), value in entries.items() if s == t):
        return False
    block = {key: value for key, value in entries.items() if key[0] in coupled_rows}
    if len(block) > 4 * len(coupled_rows) and all(value.gaussian_parts for value in block.values()):
        return _has_alternating_characteristic_polynomial(block, list(coupled_rows))
    return _has_nonnegative_pivots(block)


def _has_alternating_characteristic_polynomial(entries: MatrixEntries, support: list[Occupations]) -> bool:
    """Return whether the block on the rows `support` is positive semidefinite, by Descartes' rule of signs.

    A + iB is stored as [[A, -B], [B, A]]. For dense matrices, FLINT makes this much faster than elimination.
    """
    size, row_index = len(support), {s: i for i, s in enumerate(support)}
    real_form_scale = 1 if all(value.is_real for value in entries.values()) else 2
    validate_size(
        real_form_scale * size,
        MAX_DENSE_POSITIVITY_ROWS,
        "The number of rows in the real form of a dense density matrix",
        "Give it as a mixture.",
    )
    matrix = fmpq_mat(real_form_scale * size, real_form_scale * size)
    for (s, t), value in entries.items():
        i, j = row_index[s], row_index[t]
        real, imaginary = value.gaussian_parts or (0, 0)
        matrix[i, j] = real
        if real_form_scale == 2:
            matrix[size + i, size + j] = matrix[i, j]
            matrix[size + i, j], matrix[i, size + j] = imaginary, -imaginary
    return all(c >= 0 for c in (-matrix).charpoly().coeffs())


def _has_nonnegative_pivots(entries: MatrixEntries) -> bool:
    """Return whether, in repeated Schur complements, every pivot is positive, or is zero and has a zero row."""
    rows: dict[Occupations, dict[Occupations, Surd]] = {}
    for (s, t), value in entries.items():
        rows.setdefault(s, {})[t] = value
    step_count = 0
    while rows:
        s, row = rows.popitem()
        pivot = row.pop(s, ZERO)
        if pivot.compute_sign() < 0 or (row and not pivot):
            return False
        step_count += len(row) ** 2
        validate_size(
            step_count, MAX_POSITIVITY_STEPS, "The number of steps to check the density matrix", "Give it as a mixture."
        )
        for t in row:
            factor = -rows[t].pop(s) / pivot
            rows[t] = sum_by_key([*rows[t].items(), *((u, factor * value) for u, value in row.items())])
    return True
