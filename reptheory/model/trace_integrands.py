"""Integrands in whole matrices: linear combinations of products of traces, each times a word if they are matrices."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from reptheory.errors import InputError, validate_size
from reptheory.exact.surd import ONE, Surd, sum_by_key
from reptheory.limits import MAX_INTEGRAND_TERMS, MAX_TRACE_PAIR_COUNT, MAX_TRACE_TERM_LETTERS
from reptheory.model.digit_limit import validate_digit_count
from reptheory.model.matrix_words import (
    FIRST_SWAP_INDEX,
    U_CONJUGATE,
    U_DAGGER,
    U_TRANSPOSE,
    LetterMap,
    TraceProduct,
    U,
    Word,
    cancel_symplectic_forms,
    conjugate_word,
    is_swap_letter,
    make_letter,
    normalize_traces,
    transpose_word,
)

_INVERSE_PAIRS = (U + U_DAGGER, U_DAGGER + U, U_TRANSPOSE + U_CONJUGATE, U_CONJUGATE + U_TRANSPOSE)
_INVERSE_PAIR_PATTERN = re.compile("|".join(_INVERSE_PAIRS))


class TraceTerm(NamedTuple):
    """The product of the traces of `traces` and the matrix `word`, which is empty in a scalar."""

    traces: TraceProduct = ()
    word: Word = ""


@dataclass(frozen=True)
class TraceIntegrand:
    """A scalar or a square matrix that is a polynomial in matrices and their traces."""

    terms: dict[TraceTerm, Surd]
    size: Surd | None = None
    """The number of rows, or None for a scalar."""
    swap_count: int = 0
    """The number of letters of partial traces that the terms may use."""

    @staticmethod
    def from_constant(value: Surd) -> TraceIntegrand:
        """Return the constant scalar `value`."""
        return TraceIntegrand({TraceTerm(): value} if value else {})

    @staticmethod
    def sum(integrands: Iterable[TraceIntegrand]) -> TraceIntegrand:
        """Return the sum of `integrands`. Beside a matrix, a scalar is a multiple of the identity."""
        summands = list(integrands)
        return TraceIntegrand(
            sum_by_key(item for summand in summands for item in summand.terms.items()),
            _get_common_size(summands, "added"),
            max((summand.swap_count for summand in summands), default=0),
        )

    @property
    def constant_value(self) -> Surd | None:
        """The value of a constant scalar, and otherwise None."""
        return Surd.sum(self.terms.values()) if self.size is None and self.terms.keys() <= {TraceTerm()} else None

    def __mul__(self, other: TraceIntegrand) -> TraceIntegrand:
        size, hint = _get_common_size([self, other], "multiplied"), "Use a lower power."
        validate_size(len(self.terms) * len(other.terms), MAX_INTEGRAND_TERMS, "The number of terms", hint)
        letter_count = self._count_letters() + other._count_letters()
        validate_size(letter_count, MAX_TRACE_TERM_LETTERS, "The number of matrices in one term", hint)
        shift = LetterMap(lambda code: code + 4 * self.swap_count * is_swap_letter(chr(code)))
        right_terms = [
            ([trace.translate(shift) for trace in term.traces], term.word.translate(shift), coefficient)
            for term, coefficient in other.terms.items()
        ]
        terms = (
            (TraceTerm(tuple(sorted((*left.traces, *traces))), _cancel_inverses(word)), coefficient * sign)
            for left, a in self.terms.items()
            for traces, right_word, b in right_terms
            for sign, word in [cancel_symplectic_forms(left.word + right_word)]
            for coefficient in [validate_digit_count(a * b)]
        )
        return TraceIntegrand(sum_by_key(terms), size, self.swap_count + other.swap_count)

    def scale(self, factor: Surd) -> TraceIntegrand:
        """Return the product with the constant `factor`."""
        return self * TraceIntegrand.from_constant(factor)

    def conjugate(self) -> TraceIntegrand:
        """Return the entrywise complex conjugate."""
        return self._replace_terms(
            (map(conjugate_word, term.traces), conjugate_word(term.word), coefficient.conjugate())
            for term, coefficient in self.terms.items()
        )

    def transpose(self) -> TraceIntegrand:
        """Return the transpose."""
        return self._replace_terms(
            (term.traces, word, coefficient * sign)
            for term, coefficient in self.terms.items()
            for sign, word in [transpose_word(term.word)]
        )

    def compute_trace(self, modes: Surd) -> TraceIntegrand:
        """Return the trace of this matrix. A partial trace is stored tensored with an identity, in `modes` rows."""
        scale = ONE if self.size is None else self.size / modes
        traced = self._replace_terms(
            ((*term.traces, word), "", coefficient * scale) if word else (term.traces, "", coefficient * scale * modes)
            for term, coefficient in self.terms.items()
            for word in [_cancel_inverses_cyclically(term.word)]
        )
        return replace(traced, size=None)

    def compute_partial_trace(self, kept_size: Surd) -> TraceIntegrand:
        """Return the trace over the second subsystem, a matrix with `kept_size` rows."""
        swap = make_letter(FIRST_SWAP_INDEX + self.swap_count)
        terms = {TraceTerm(term.traces, swap + term.word + swap): c for term, c in self.terms.items()}
        return TraceIntegrand(terms, kept_size, self.swap_count + 1)

    def compute_determinant(self, modes: Surd) -> TraceIntegrand:
        """Return the determinant of this matrix in terms of the traces of its powers, by Newton's identities."""
        size = None if self.size is None else self.size.rational_value
        if size is None:
            raise InputError(
                f"A determinant with {self.size} rows needs a number as `modes`. A formula in m is available for"
                " products of det(1 - U) and its conjugate over the unitary, orthogonal and symplectic groups."
            )
        hint = "Use fewer modes, or only det(1 - U) and its conjugate."
        validate_size(size.p, MAX_TRACE_PAIR_COUNT, "The number of rows of an expanded determinant", hint)
        power = one = TraceIntegrand.from_constant(ONE)
        signed_traces, elementary = list[TraceIntegrand](), [one]
        for degree in range(1, int(size.p) + 1):
            power *= self
            signed_traces.append(power.compute_trace(modes).scale(ONE if degree % 2 else -ONE))
            products = (a * b for a, b in zip(signed_traces, reversed(elementary), strict=True))
            elementary.append(TraceIntegrand.sum(products).scale(ONE / degree))
        return elementary[-1]

    def _count_letters(self) -> int:
        return max((sum(map(len, term.traces)) + len(term.word) for term in self.terms), default=0)

    def _replace_terms(self, terms: Iterable[tuple[Iterable[Word], Word, Surd]]) -> TraceIntegrand:
        """Return the integrand of the same size with `terms`, whose traces need not be in normal form."""
        normalized_terms = (
            (TraceTerm(normal_form, word), coefficient * sign)
            for traces, word, coefficient in terms
            for sign, normal_form in [normalize_traces(traces)]
        )
        return replace(self, terms=sum_by_key(normalized_terms))


def _get_common_size(integrands: list[TraceIntegrand], operation: str) -> Surd | None:
    """Return the size of the matrices among `integrands`, or None if all are scalars. Reject unequal sizes."""
    sizes = list(dict.fromkeys(integrand.size for integrand in integrands if integrand.size is not None))
    if len(sizes) > 1:
        raise InputError(
            f"Matrices with {sizes[0]} and {sizes[1]} rows cannot be {operation}: their sizes must be equal. U and the"
            " names in `matrices` have m rows, and ptr(X, a, b) has a."
        )
    return sizes[0] if sizes else None


def _cancel_inverses(word: Word) -> Word:
    """Return `word` without adjacent factors of U and its inverse."""
    while (reduced := _INVERSE_PAIR_PATTERN.sub("", word)) != word:
        word = reduced
    return word


def _cancel_inverses_cyclically(word: Word) -> Word:
    while word[-1:] + word[:1] in _INVERSE_PAIRS:
        word = word[1:-1]
    return word
