"""Simplification of the traces that remain after U is integrated: partial traces, matrix units and the test matrix."""

from itertools import count, pairwise

from reptheory.engines.integrals.trace_contraction import extract_letter, iter_joins
from reptheory.errors import UnsupportedError
from reptheory.model.matrix_words import (
    FIRST_NAMED_INDEX,
    SYMPLECTIC_FORM,
    TEST_MATRIX,
    TraceProduct,
    Word,
    get_unit_indices,
    is_swap_letter,
    is_unit_letter,
    make_letter,
    make_unit_letter,
    normalize_traces,
    transpose_word,
)
from reptheory.model.trace_integrands import TraceTerm


def remove_partial_traces(words: TraceProduct) -> tuple[TraceProduct, int, int]:
    """Return (traces, p, q) such that the product of the traces of `words` is a^p b^q times that of `traces`.

    Here a is the size of the kept subsystem and b that of the traced one. The letters of a partial trace are
    identities on the first subsystem, and exchange two indices of the second. The product consists of ordinary traces
    if both subsystems connect the other matrices in the same way.
    """
    coupled = [word for word in words if any(map(is_swap_letter, word))]
    if not coupled:
        return words, 0, 0
    indices = count(FIRST_NAMED_INDEX)
    numbered = ["".join(x if is_swap_letter(x) else make_letter(next(indices)) for x in word) for word in coupled]
    traced_words = tuple(numbered)
    while swap := next((x for word in traced_words for x in word if is_swap_letter(x)), ""):
        _, rest, others = extract_letter(traced_words, swap) or (0, "", ())
        [(_, new_words, unchanged)] = iter_joins(rest, others, swap)
        traced_words = (*new_words, *unchanged)
    kept_words = tuple(map(_delete_swap_letters, numbered))
    if normalize_traces(filter(None, kept_words)) != normalize_traces(filter(None, traced_words)):
        raise UnsupportedError(
            "The mean depends on partial traces of constant matrices, but results are written in ordinary traces."
            " Inside ptr, put each constant matrix between U and its adjoint, as in ptr(U*A*dagger(U), a, b). The"
            " symplectic form of `group='symplectic'` and `group='cse'` is such a matrix too."
        )
    remaining = [word for word in words if word not in coupled] + list(filter(None, map(_delete_swap_letters, coupled)))
    return tuple(remaining), kept_words.count(""), traced_words.count("")


def build_result_term(words: TraceProduct) -> tuple[int, TraceTerm, int]:
    """Return (sign, term, p) such that the product of the traces of `words` is sign * m^p * term.

    The word of `term` is the one that multiplies the test matrix. A trace with matrix units becomes a product of
    entries, each of which is stored as the trace of one matrix unit and a word.
    """
    sign, matrix_word, others = extract_letter(words, TEST_MATRIX) or (1, "", words)
    matrix_word, entries = _merge_units(matrix_word)
    plain_words = []
    for word in others:
        start = next((index for index, letter in enumerate(word) if is_unit_letter(letter)), None)
        if start is None:
            plain_words.append(word)
            continue
        merged, inner_entries = _merge_units(word[start:] + word[:start])
        row, column = get_unit_indices(merged[0])
        entries += [*inner_entries, (merged[1:], column, row)]
    plain_sign, traces = normalize_traces(filter(None, plain_words))
    for entry in entries:
        entry_sign, entry_traces = _normalize_entry(*entry)
        sign, traces = sign * entry_sign, (*traces, *entry_traces)
    return sign * plain_sign, TraceTerm(tuple(sorted(traces)), matrix_word), plain_words.count("")


def _delete_swap_letters(word: Word) -> Word:
    return "".join(letter for letter in word if not is_swap_letter(letter))


def _merge_units(word: Word) -> tuple[Word, list[tuple[Word, int, int]]]:
    """Apply |i><j| w |k><l| = w[j, k] |i><l|. Return the word with at most one unit, and the entries (w, j, k)."""
    positions = [index for index, letter in enumerate(word) if is_unit_letter(letter)]
    if not positions:
        return word, []
    entries = [
        (word[left + 1 : right], get_unit_indices(word[left])[1], get_unit_indices(word[right])[0])
        for left, right in pairwise(positions)
    ]
    first, last = positions[0], positions[-1]
    unit = make_unit_letter(get_unit_indices(word[first])[0], get_unit_indices(word[last])[1])
    return word[:first] + unit + word[last + 1 :], entries


def _normalize_entry(word: Word, row: int, column: int) -> tuple[int, TraceProduct]:
    """Return word[row, column] as a sign and at most one trace. Factors of J at either end move the indices."""
    sign = 1
    while word.startswith(SYMPLECTIC_FORM):
        sign, word, row = -sign if row % 2 else sign, word[1:], row ^ 1
    while word.endswith(SYMPLECTIC_FORM):
        sign, word, column = sign if column % 2 else -sign, word[:-1], column ^ 1
    if not word:
        return sign * (row == column), ()
    transpose_sign, transposed = transpose_word(word)
    if (transposed, column, row) < (word, row, column):
        return sign * transpose_sign, (make_unit_letter(row, column) + transposed,)
    is_zero = transposed == word and row == column and transpose_sign < 0
    return 0 if is_zero else sign, (make_unit_letter(column, row) + word,)
