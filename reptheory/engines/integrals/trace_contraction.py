"""Weingarten's sum for a product of traces, as integer counts by cycle type that do not depend on m.

The sum runs over a pairing of the rows of all factors of U and a pairing of their columns. Joining two indices cuts
and rejoins the cyclic words, and leaves a shorter product of traces. Products with the same normal form are merged,
so the work grows with the number of conjugacy classes of the intermediate products, and not with the number of pairs
of permutations.

1. The rows are paired. Each pair of factors becomes one placeholder letter, whose ends are the two columns.
2. The columns are paired. One placeholder becomes an open path that absorbs others until it closes on itself. The
   number of placeholders in each closed path is a part of the cycle type (the coset type for O(m) and Sp(m)).

For Sp(m) each join inserts J, and the placeholders are antisymmetric. See Collins and Sniady, "Integration with
respect to the Haar measure on unitary, orthogonal and symplectic group" (2006).
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from reptheory.errors import validate_size
from reptheory.limits import MAX_TRACE_CONTRACTION_STEPS
from reptheory.model.matrix_words import (
    ANTISYMMETRIC_PAIR,
    OPEN_PATH,
    ORIENTED_PAIR,
    SYMMETRIC_PAIR,
    SYMPLECTIC_FORM,
    U_DAGGER,
    U_TRANSPOSE,
    TraceProduct,
    U,
    Word,
    normalize_traces,
    transpose_word,
)
from reptheory.representations.partitions import Partition

_STEPS_PER_JOIN = 12
"""The cost of one join with its normal forms, in units of one update of a count."""

type TypeCounts = dict[TraceProduct, dict[Partition, int]]
"""For each product of traces without U, the coefficient of the Weingarten function of each cycle type."""


class ContractionRule(NamedTuple):
    """How a group pairs its factors."""

    partner: Word
    """The letter whose row is paired with the row of U."""
    placeholder: Word
    link: Word = ""
    """The matrix of the invariant form, which joins two paired indices."""


UNITARY_RULE = ContractionRule(U_DAGGER, ORIENTED_PAIR)
ORTHOGONAL_RULE = ContractionRule(U_TRANSPOSE, SYMMETRIC_PAIR)
SYMPLECTIC_RULE = ContractionRule(U_TRANSPOSE, ANTISYMMETRIC_PAIR, SYMPLECTIC_FORM)


def rotate_to_letter(word: Word, letter: Word) -> tuple[int, Word] | None:
    """Return (sign, rest) with tr(word) = sign * tr(letter rest), or None if neither it nor its transpose occurs."""
    sign, word = (1, word) if letter in word else transpose_word(word)
    before, found, after = word.partition(letter)
    return (sign, after + before) if found else None


def iter_joins(
    rest: Word, others: TraceProduct, letter: Word, placeholder: Word = "", link: Word = ""
) -> Iterator[tuple[int, list[Word], TraceProduct]]:
    """Yield each way to join a removed matrix P to an occurrence of `letter` or of its transpose.

    The product is tr(P rest) times the traces of `others`. A join replaces P_ab letter_cd by link_bc placeholder_ad.
    Each item has an integer factor, the new words, and the words of `others` that are unchanged.
    """
    link_sign = -1 if link else 1  # the sign of the transpose of `link`
    for before, after in _iter_splits(rest, letter):
        yield link_sign, [before + link, placeholder + after], others
    sign, transposed = transpose_word(rest)
    for before, after in _iter_splits(transposed, letter):
        before_sign, transposed_before = transpose_word(before)
        yield sign * before_sign, [placeholder + after + link + transposed_before], others
    for word, multiplicity in Counter(others).items():
        index = others.index(word)
        unchanged = others[:index] + others[index + 1 :]
        for sign, oriented in ((1, word), transpose_word(word)):
            for before, after in _iter_splits(oriented, letter):
                yield sign * link_sign * multiplicity, [placeholder + after + before + link + rest], unchanged


def _iter_splits(word: Word, letter: Word) -> Iterator[tuple[Word, Word]]:
    index = word.find(letter)
    while index >= 0:
        yield word[:index], word[index + 1 :]
        index = word.find(letter, index + 1)


def extract_letter(words: TraceProduct, letter: Word) -> tuple[int, Word, TraceProduct] | None:
    """Return (sign, rest, others), where the product is sign * tr(letter rest) * traces of others, or None."""
    for index, word in enumerate(words):
        if rotation := rotate_to_letter(word, letter):
            return *rotation, words[:index] + words[index + 1 :]
    return None


def _split_constant_words(words: TraceProduct) -> tuple[TraceProduct, TraceProduct]:
    """Split normal forms into those with U or a placeholder, which have the least codes, and the others."""
    return (
        tuple(word for word in words if word and word[0] < SYMPLECTIC_FORM),
        tuple(word for word in words if not word or word[0] >= SYMPLECTIC_FORM),
    )


def _merge_traces(left: TraceProduct, right: TraceProduct) -> TraceProduct:
    return tuple(sorted(left + right)) if left and right else left or right


class TraceContractor:
    """Contracts products of traces under `rule`. The terms of one integral share its cache and its step limit."""

    def __init__(self, rule: ContractionRule) -> None:
        self.rule, self.step_count = rule, 0
        self.column_cache: dict[TraceProduct, dict[tuple[TraceProduct, int, Partition], int]] = {(): {((), 0, ()): 1}}

    def count_pairings(self, words: TraceProduct) -> TypeCounts:
        """Return Weingarten's sum for the normal forms `words`, in which every factor of U can be paired."""
        counts: TypeCounts = defaultdict(lambda: defaultdict(int))
        for state, row_factors in self._pair_rows(words).items():
            column_factors = self._pair_columns(state)
            self._charge_steps(len(row_factors) * len(column_factors))
            for (column_traces, _, cycle_type), column_count in column_factors.items():
                for row_traces, row_count in row_factors.items():
                    counts[_merge_traces(row_traces, column_traces)][cycle_type] += row_count * column_count
        return counts

    def _charge_steps(self, step_count: int) -> None:
        self.step_count += step_count
        if self.step_count > MAX_TRACE_CONTRACTION_STEPS:
            hint = "Use a lower degree in U, or fewer distinct matrices."
            validate_size(self.step_count, MAX_TRACE_CONTRACTION_STEPS, "The number of steps of the integral", hint)

    def _iter_states(
        self, rest: Word, others: TraceProduct, letter: Word, placeholder: Word
    ) -> Iterator[tuple[int, TraceProduct, TraceProduct]]:
        """Yield the factor, the words that remain to be contracted and the constant words of each join."""
        for factor, new_words, unchanged in iter_joins(rest, others, letter, placeholder, self.rule.link):
            self._charge_steps(_STEPS_PER_JOIN)
            sign, normal_forms = normalize_traces(new_words)
            if sign:
                active, constant = _split_constant_words(normal_forms)
                yield factor * sign, _merge_traces(active, unchanged), constant

    def _pair_rows(self, words: TraceProduct) -> dict[TraceProduct, dict[TraceProduct, int]]:
        """Return the count of each product of constant traces, for each product of traces with placeholders."""
        active, constant = _split_constant_words(words)
        states = {active: {constant: 1}}
        while True:
            next_states: dict[TraceProduct, dict[TraceProduct, int]] = defaultdict(lambda: defaultdict(int))
            for state, factors in states.items():
                if not (extracted := extract_letter(state, self.rule.partner)):
                    return states  # all states have the same degree in U
                sign, rest, others = extracted
                for factor, active, constant in self._iter_states(rest, others, U, self.rule.placeholder):
                    self._charge_steps(len(factors))
                    target = next_states[active]
                    for traces, count in factors.items():
                        target[_merge_traces(traces, constant)] += sign * factor * count
            if not (states := next_states):
                return states

    def _pair_columns(self, state: TraceProduct) -> dict[tuple[TraceProduct, int, Partition], int]:
        """Return the counts by constant traces, placeholders in the open path, and cycle type of the other paths."""
        if (cached := self.column_cache.get(state)) is not None:
            return cached
        counts: dict[tuple[TraceProduct, int, Partition], int] = defaultdict(int)
        open_path = extract_letter(state, OPEN_PATH)
        sign, rest, others = open_path or extract_letter(state, self.rule.placeholder) or (0, "", ())
        successors = [(*item, 1) for item in self._iter_states(rest, others, self.rule.placeholder, OPEN_PATH)]
        closing_sign, closed = normalize_traces([rest + self.rule.link])
        active, constant = _split_constant_words(closed)
        successors.append(
            (-closing_sign if self.rule.link else closing_sign, _merge_traces(active, others), constant, 0)
        )
        for factor, successor, constant, absorbed_count in successors:
            successor_counts = self._pair_columns(successor) if factor else {}
            self._charge_steps(len(successor_counts))
            for (traces, length, cycle_type), count in successor_counts.items():
                merged, length = _merge_traces(traces, constant), length + absorbed_count
                if open_path:
                    counts[merged, length, cycle_type] += sign * factor * count
                else:  # the path starts at this state, so its length is final
                    counts[merged, 0, tuple(sorted((*cycle_type, length + 1), reverse=True))] += sign * factor * count
        self.column_cache[state] = {key: count for key, count in counts.items() if count}
        return self.column_cache[state]
