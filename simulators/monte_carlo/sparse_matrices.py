"""States and observables as sparse floating-point matrices on a list of Fock patterns."""

import math
from collections import defaultdict

import numpy as np
from flint import fmpq
from scipy import sparse
from scipy.special import gammaln

from reptheory.errors import InputError, validate_size
from reptheory.exact.surd import Surd
from reptheory.limits import MAX_SIMULATED_MAGNITUDE, MAX_SIMULATED_OBSERVABLE_STEPS
from reptheory.model.fock_matrix import FockMatrix
from reptheory.model.mode_polynomials import ModePolynomial, ModeWord, expand_term
from reptheory.model.observables import Observable, OperatorExpression
from reptheory.model.statistics import FERMIONS
from simulators.kernels.lanes import Array


class PatternIndex:
    """A lookup of the row index of Fock patterns in an array.

    Examples
    --------
    >>> PatternIndex(np.array([[1, 0], [0, 1]])).find_rows(np.array([[0, 1], [1, 1]])).tolist()
    [1, -1]
    """

    def __init__(self, patterns: Array) -> None:
        self._keys = _encode_patterns(patterns)
        self._order = np.argsort(self._keys)

    def find_rows(self, patterns: Array) -> Array:
        """Return the row index of each of `patterns`, or -1 for a pattern that is absent."""
        keys = _encode_patterns(patterns)
        rows = self._order[np.searchsorted(self._keys, keys, sorter=self._order) % len(self._keys)]
        return np.where(self._keys[rows] == keys, rows, -1)


def build_observable_matrix(
    observable: Observable, outcomes: Array, accepted_mask: Array | bool = True
) -> tuple[sparse.csr_array, float]:
    """Return K O K / scale on the basis `outcomes`, and the scale. K projects on the outcomes in `accepted_mask`."""
    with np.errstate(over="ignore", invalid="ignore"):
        if isinstance(observable, FockMatrix):
            matrix = convert_fock_matrix(observable, outcomes)
            bound = abs(matrix)
        else:
            assert isinstance(observable, OperatorExpression)  # a symbolic projector cannot be simulated
            matrix, bound = _convert_polynomial(observable.polynomial, outcomes)
        projector = sparse.diags_array(np.broadcast_to(accepted_mask, len(outcomes)).astype(float))
        scale = float((projector @ bound @ projector).max()) or 1.0
    if not 1 / MAX_SIMULATED_MAGNITUDE < scale < MAX_SIMULATED_MAGNITUDE:
        raise InputError(
            f"The observable has entries of size {scale:.1g}, but a simulation needs them between"
            f" {1 / MAX_SIMULATED_MAGNITUDE:g} and {MAX_SIMULATED_MAGNITUDE:g}. Rescale it."
        )
    return (projector @ matrix @ projector / scale).tocsr(), scale


def convert_fock_matrix(matrix: FockMatrix, outcomes: Array) -> sparse.csr_array:
    """Return the restriction of `matrix` to the basis `outcomes`, as a sparse matrix."""
    indices = {tuple(pattern): index for index, pattern in enumerate(outcomes.tolist())}
    entries = [
        (indices[s], indices[t], complex(value))
        for (s, t), value in matrix.entries.items()
        if s in indices and t in indices
    ]
    rows, columns, values = zip((0, 0, 0j), *entries, strict=True)
    return sparse.csr_array((values, (rows, columns)), shape=(len(outcomes),) * 2)


def compute_exchange_signs(patterns: Array, modes: list[int]) -> Array:
    """Return the Jordan-Wigner sign on each of `patterns` of one a or a+ on each of `modes`, in ascending order."""
    return (-1.0) ** (patterns.cumsum(axis=1) - patterns)[:, modes].sum(axis=1)


def _convert_polynomial(polynomial: ModePolynomial, outcomes: Array) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Return the matrix of `polynomial`, and the same sum with the absolute value of each monomial.

    A monomial shifts the occupations of all outcomes equally, so monomials with one shift form one band.
    """
    step_count = sum(math.prod(map(len, term)) for term in polynomial.terms) * len(outcomes)
    validate_size(
        step_count,
        MAX_SIMULATED_OBSERVABLE_STEPS,
        "The observable's terms times the outcomes",
        "Simulate a smaller case.",
    )
    bands: dict[tuple[tuple[int, int], ...], list[tuple[ModeWord, Surd]]] = defaultdict(list)
    for term, c in polynomial.terms.items():
        for word, d in expand_term(term):
            shift = tuple(
                (mode, operator.creation_power - operator.annihilation_power)
                for mode, operator in word
                if operator.creation_power != operator.annihilation_power
            )
            bands[shift].append((word, c * d))
    index, shape = PatternIndex(outcomes), (len(outcomes),) * 2
    matrix, bound = sparse.csr_array(shape, dtype=complex), sparse.csr_array(shape)
    for shift, words in bands.items():
        values = np.zeros(len(outcomes), complex)
        magnitudes = np.zeros(len(outcomes))
        shifted_outcomes = outcomes.copy()
        for word, c in words:
            entries = _compute_monomial_entries(word, c, outcomes)
            values, magnitudes = values + entries, magnitudes + abs(entries)
        if polynomial.statistics == FERMIONS:
            values *= compute_exchange_signs(outcomes, [mode for mode, _ in shift])
        for mode, change in shift:
            shifted_outcomes[:, mode] += change
        rows = index.find_rows(shifted_outcomes)
        columns = np.flatnonzero((rows >= 0) & (magnitudes != 0))
        matrix += sparse.csr_array((values[columns], (rows[columns], columns)), shape=shape)
        bound += sparse.csr_array((magnitudes[columns], (rows[columns], columns)), shape=shape)
    return matrix, bound


def _compute_monomial_entries(word: ModeWord, coefficient: Surd, outcomes: Array) -> Array:
    """Return the factor that a monomial applies to each outcome. Logarithms prevent the factorials from overflowing."""
    magnitude = sum((abs(c) for c in coefficient.coefficients if isinstance(c, fmpq)), fmpq(0))
    logs = np.full(len(outcomes), math.log(int(magnitude.p)) - math.log(int(magnitude.q)))
    signs = np.ones(len(outcomes))
    for mode, letter in word:
        remaining = np.maximum(outcomes[:, mode] - letter.annihilation_power, 0).astype(float)
        logs += (
            gammaln(remaining + letter.annihilation_power + 1) + gammaln(remaining + letter.creation_power + 1)
        ) / 2 - gammaln(remaining + 1)
        signs *= (outcomes[:, mode] >= letter.annihilation_power) * float(letter.base) ** remaining
    return complex(coefficient / magnitude) * signs * np.exp(np.where(signs != 0, logs, 0))


def _encode_patterns(outcomes: Array) -> Array:
    """Return each row of `outcomes` as one byte string, which NumPy can sort and search."""
    rows = np.ascontiguousarray(outcomes, dtype=np.int16)
    return rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel()
