"""Normal-ordered polynomials in anticommuting mode operators.

The letters are a, a+ and n = a+ a. A word is the product of its letters in ascending order of modes, and a term is the
product of its factors in ascending order of blocks. Distinct words are linearly independent, as for bosons. No
Jordan-Wigner string is stored: signs arise in a product, in the adjoint, and in the action on a Fock state.
"""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Self, override

from reptheory.errors import InputError, quote_value
from reptheory.exact.surd import IMAGINARY, ONE, Surd, sum_by_key
from reptheory.model import mode_polynomials
from reptheory.model.mode_polynomials import (
    LETTERS_BY_NAME,
    BlockFactor,
    FactoredTerm,
    ModeLetter,
    ModePolynomial,
    ModeWord,
    compute_photon_change,
    get_block_index,
    group_words_into_terms,
)
from reptheory.model.sector import Occupations, format_ket
from reptheory.model.statistics import FERMIONS, Statistics


class FermionPolynomial(ModePolynomial):
    """An immutable polynomial in the operators of fermionic modes.

    Examples
    --------
    >>> a0, adag1 = (FermionPolynomial.from_letter(*item) for item in enumerate([ModeLetter(0, 1), ModeLetter(1, 0)]))
    >>> FermionPolynomial.sum([a0 * adag1, adag1 * a0]).is_zero()
    True
    """

    statistics = FERMIONS

    @classmethod
    @override
    def from_letter(cls, mode: int, letter: ModeLetter) -> Self:
        """Return (a+)^p c^n a^q on `mode`, with c^n = 1 + (c - 1) n."""
        if max(letter.creation_power, letter.annihilation_power) > 1:
            return cls()
        if letter.creation_power or letter.annihilation_power:
            return cls.from_word({mode: letter._replace(base=1)})
        words = sum_by_key([((), ONE), (((mode, LETTERS_BY_NAME["n"]),), Surd.from_value(letter.base - 1))])
        return cls(group_words_into_terms(words))

    @classmethod
    def from_majorana(cls, index: int) -> ModePolynomial:
        """Return gamma_index, with gamma_2j = a_j + a_j+ and gamma_(2j+1) = i (a_j+ - a_j)."""
        creation_term = cls.from_word({index // 2: LETTERS_BY_NAME["adag"]}, IMAGINARY if index % 2 else ONE)
        return cls.sum([creation_term, creation_term.adjoint()])

    @classmethod
    @override
    def from_ket_bra(cls, s: Occupations, t: Occupations) -> ModePolynomial:
        """Return |s><t| on the first modes, times the identity on the others."""
        for pattern in (s, t):
            validate_exclusion(pattern, format_ket(pattern))
        letters = (cls.from_letter(mode, ModeLetter(p, q, 0)) for mode, (p, q) in enumerate(zip(s, t, strict=True)))
        return math.prod(letters, start=cls.from_word({})).scale(Surd.from_value(cls.compute_transition_sign(s, t)))

    @staticmethod
    @override
    def compute_transition_sign(s: Occupations, t: Occupations) -> int:
        """Return the sign of <s|W|t> for any word W that maps `t` to `s`: each a or a+ passes the modes below it."""
        lower_particles = exchange_count = 0
        for ket_count, bra_count in zip(s, t, strict=True):
            exchange_count += lower_particles * (ket_count != bra_count)
            lower_particles += bra_count
        return -1 if exchange_count % 2 else 1

    @staticmethod
    @override
    def _compute_exchange_sign(left: FactoredTerm, right: FactoredTerm) -> int:
        return _compute_merge_sign(_list_odd_blocks(left), _list_odd_blocks(right))

    @staticmethod
    @override
    def _compute_reversal_sign(photon_changes: Iterable[int]) -> int:
        return -1 if math.comb(sum(change % 2 for change in photon_changes), 2) % 2 else 1

    @staticmethod
    @override
    def _multiply_factors(left: BlockFactor, right: BlockFactor) -> list[tuple[FactoredTerm, Surd]]:
        return _multiply_factors(left, right)


def get_polynomial_class(statistics: Statistics) -> type[ModePolynomial]:
    """Return the class of the polynomials in the mode operators of `statistics`."""
    return FermionPolynomial if statistics == FERMIONS else ModePolynomial


def validate_exclusion(occupations: Iterable[object], label: str) -> None:
    """Raise InputError, naming the ket or the state `label`, unless each of `occupations` is 0 or 1."""
    for count in occupations:
        if count not in (0, 1):
            raise InputError(
                f"{quote_value(label)} has the occupation {count}, but with `statistics='fermion'` a mode holds at most"
                " one particle. Use occupations of 0 and 1, or `statistics='boson'`."
            )


def _list_odd_blocks(term: FactoredTerm) -> list[int]:
    return [get_block_index(factor) for factor in term if compute_photon_change((factor,)) % 2]


def _list_odd_modes(word: ModeWord) -> list[int]:
    return [mode for mode, letter in word if letter.creation_power != letter.annihilation_power]


def _compute_merge_sign(left_indices: list[int], right_indices: list[int]) -> int:
    """Return the sign of the stable sort of anticommuting operators at `left_indices`, then `right_indices`."""
    return -1 if sum(i > j for i in left_indices for j in right_indices) % 2 else 1


@lru_cache(maxsize=4096)
def _multiply_factors(left: BlockFactor, right: BlockFactor) -> list[tuple[FactoredTerm, Surd]]:
    """Return the normal-ordered product of two factors on the same block."""
    words = sum_by_key(
        (word, c * d * (e * _compute_merge_sign(_list_odd_modes(a), _list_odd_modes(b))))
        for a, c in left
        for b, d in right
        for word, e in mode_polynomials.multiply_words(a, b, _multiply_letters)
    )
    return list(group_words_into_terms(words))


def _multiply_letters(left: ModeLetter, right: ModeLetter) -> Iterator[tuple[ModeLetter, int]]:
    """Yield the normal-ordered product on one mode, with a a+ = 1 - a+ a and a^2 = 0."""
    has_contraction = left.annihilation_power and right.creation_power
    if has_contraction:
        yield ModeLetter(left.creation_power, right.annihilation_power), 1
    letter = ModeLetter(left.creation_power + right.creation_power, left.annihilation_power + right.annihilation_power)
    if max(letter.creation_power, letter.annihilation_power) <= 1:
        yield letter, -1 if has_contraction else 1
