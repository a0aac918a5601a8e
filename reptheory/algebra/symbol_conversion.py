"""Conversion of Fock matrices and mode polynomials to operator symbols, within a size limit."""

import math
from collections import defaultdict
from functools import reduce
from operator import add

from flint import fmpq_mpoly

from reptheory.algebra import operator_symbols
from reptheory.algebra.operator_symbols import Symbol
from reptheory.errors import validate_size
from reptheory.limits import MAX_OPERATOR_MODES, MAX_OPERATOR_STORAGE
from reptheory.model.fock_matrix import FockMatrix
from reptheory.model.mode_polynomials import BlockFactor, FactoredTerm, ModePolynomial, ModeWord, expand_term
from reptheory.model.sector import Sector, compute_ket_bra_normalisation
from reptheory.model.statistics import FERMIONS

type LetterBases = tuple[tuple[int, int], ...]
"""Pairs (mode, base) for the letters of a word whose base is not 1."""


def convert_matrix_to_symbol(matrix: FockMatrix) -> Symbol:
    """Return the symbol of the operator whose entries in the orthonormal Fock basis are `matrix`."""
    validate_operator_size(matrix.sector, len(matrix.entries))
    coefficients = {s + t: value * compute_ket_bra_normalisation(s, t) for (s, t), value in matrix.entries.items()}
    return Symbol.from_terms(coefficients, matrix.sector.modes)


def convert_polynomial_to_symbol(polynomial: ModePolynomial, sector: Sector) -> Symbol:
    """Return the symbol of `polynomial` restricted to `sector`.

    The bosonic letter (a+)^p c^n a^q has the symbol z^p w^q exp(c z w), and the sector selects the terms of degree n.
    """
    validate_operator_size(sector, estimate_term_count(polynomial, sector))
    if sector.statistics == FERMIONS:
        entries = {(s, t): c for t in sector for s, c in polynomial.apply_to_ket(t).items()}
        return convert_matrix_to_symbol(FockMatrix(sector, entries))
    m, ring = sector.modes, operator_symbols.get_symbol_ring(sector.modes)
    # Words with the same bases and the same degree share the exponential, so collect them first.
    prefactors: dict[tuple[LetterBases, int], list[Symbol]] = defaultdict(list)
    for term, c in polynomial.terms.items():
        for word, d in expand_term(term):
            if (remaining_degree := sector.photons - sum(letter.creation_power for _, letter in word)) >= 0:
                bases = tuple((i, letter.base) for i, letter in word if letter.base != 1)
                prefactors[bases, remaining_degree].append(Symbol.of(_build_word_monomial(word, m)) * (c * d))

    def compute_exponential_term(bases: LetterBases, degree: int) -> fmpq_mpoly:
        exponent_form = reduce(
            add,
            ((base - 1) * ring.gen(i) * ring.gen(m + i) for i, base in bases),
            operator_symbols.build_squared_radius(m),
        )
        return exponent_form**degree / math.factorial(degree)

    return Symbol.sum(
        Symbol.sum(parts) * Symbol.of(compute_exponential_term(*key)) for key, parts in prefactors.items()
    )


def _build_word_monomial(word: ModeWord, modes: int) -> fmpq_mpoly:
    """Return the product of z_i^p w_i^q over the letters of `word`."""
    powers = [0] * (2 * modes)
    for i, letter in word:
        powers[i], powers[modes + i] = letter.creation_power, letter.annihilation_power
    return operator_symbols.get_symbol_ring(modes).term(exp_vec=powers)


def estimate_term_count(polynomial: ModePolynomial, sector: Sector) -> int:
    """Return an upper estimate of the number of terms in the symbol of `polynomial` on `sector`."""

    def count_occupation_shifts(factor: BlockFactor) -> int:
        return len(
            {
                tuple(
                    (i, letter.creation_power - letter.annihilation_power)
                    for i, letter in word
                    if letter.creation_power != letter.annihilation_power
                )
                for word, _ in factor
            }
        )

    def is_off_diagonal(factor: BlockFactor) -> bool:
        return any(letter.creation_power != letter.annihilation_power for word, _ in factor for _, letter in word)

    def is_single_entry(term: FactoredTerm) -> bool:
        return (
            sum(letter.base == 0 for factor in term if len(factor) == 1 for word, _ in factor for _, letter in word)
            == sector.modes
        )

    band_count = sum(
        math.prod(map(count_occupation_shifts, term))
        for term in polynomial.terms
        if any(map(is_off_diagonal, term)) and not is_single_entry(term)
    )
    return min(1 + band_count, sector.dimension) * sector.dimension + len(polynomial.terms)


def validate_operator_size(sector: Sector, term_count: int) -> None:
    """Raise TooLargeError if an operator with `term_count` terms on `sector` would need over about a gigabyte."""
    hint = "Use a smaller sector. Moments of observables written as text need no explicit operator."
    validate_size(sector.modes, MAX_OPERATOR_MODES, "The number of modes of an explicit operator", hint)
    size = term_count * (2 * sector.modes + sector.photons + 8)
    validate_size(size, MAX_OPERATOR_STORAGE, f"The size of an operator on {sector} (terms times 2m + n + 8)", hint)
