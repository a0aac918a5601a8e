"""Reference states, observables and postselection conditions.

Each has the text that a user would type, and an independent definition by its action on Fock states.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations_with_replacement
from operator import mul

from flint import fmpq

from reptheory.exact.surd import IMAGINARY, ONE, Surd, sum_by_key

type FockPattern = tuple[int, ...]
type OperatorEntries = Mapping[tuple[FockPattern, FockPattern], Surd]
"""The nonzero <s|X|t> in the orthonormal basis."""
ExactNumber = int | fmpq | Surd


def iter_patterns(modes: int, photons: int) -> Iterator[FockPattern]:
    """Yield every occupation pattern of `photons` photons in `modes` modes, in descending lexicographic order."""
    for counts in map(Counter, combinations_with_replacement(range(modes), photons)):
        yield tuple(counts[i] for i in range(modes))


def add_photons(s: FockPattern, i: int, count: int) -> FockPattern:
    """Return the pattern `s` with `count` more photons in mode `i`. `count` may be negative."""
    return (*s[:i], s[i] + count, *s[i + 1 :])


def multiply_factorials(s: FockPattern) -> int:
    """Return the product of the factorials of the occupations in `s`."""
    return math.prod(map(math.factorial, s))


def _format_pattern(s: Iterable[int]) -> str:
    return ",".join(map(str, s))


@dataclass(frozen=True)
class ReferenceOperator:
    """An operator on the first `modes` modes. Sums, products and powers build both its text and its action on kets.

    Examples
    --------
    >>> (2 * make_number(0) ** 2 + 1).text, list((make_creation(0) * make_annihilation(1)).apply((1, 1)))
    ('(2*n0*n0 + 1)', [((2, 0), sqrt(2))])
    """

    text: str
    modes: int
    apply: Callable[[FockPattern], Iterable[tuple[FockPattern, Surd]]]

    def __add__(self, other: ReferenceOperator | ExactNumber) -> ReferenceOperator:
        right = _to_operator(other)
        return ReferenceOperator(
            f"({self.text} + {right.text})", max(self.modes, right.modes), lambda s: [*self.apply(s), *right.apply(s)]
        )

    def __mul__(self, other: ReferenceOperator) -> ReferenceOperator:
        def apply_product(s: FockPattern) -> Iterable[tuple[FockPattern, Surd]]:
            return sum_by_key((u, c * d) for t, c in other.apply(s) for u, d in self.apply(t)).items()

        return ReferenceOperator(f"{self.text}*{other.text}", max(self.modes, other.modes), apply_product)

    def __rmul__(self, other: ExactNumber) -> ReferenceOperator:
        return _to_operator(other) * self

    def __pow__(self, exponent: int) -> ReferenceOperator:
        return reduce(mul, [self] * exponent)

    def with_text(self, text: str) -> ReferenceOperator:
        """Return the same operator with another `text`."""
        return ReferenceOperator(text, self.modes, self.apply)


def _to_operator(value: ReferenceOperator | ExactNumber) -> ReferenceOperator:
    return value if isinstance(value, ReferenceOperator) else make_constant(value)


def make_constant(value: ExactNumber) -> ReferenceOperator:
    """Return `value` times the identity."""
    return ReferenceOperator(
        str(value) if str(value).isdigit() else f"({value})", 0, lambda s: [(s, Surd.from_value(value))]
    )


def _make_diagonal(text: str, i: int, eigenvalue: Callable[[int], int]) -> ReferenceOperator:
    return ReferenceOperator(text, i + 1, lambda s: [(s, Surd.from_value(eigenvalue(s[i])))])


def make_number(i: int) -> ReferenceOperator:
    """Return the number operator n_i."""
    return _make_diagonal(f"n{i}", i, lambda count: count)


def make_parity(i: int) -> ReferenceOperator:
    """Return the parity operator (-1)^n_i."""
    return _make_diagonal(f"parity({i})", i, lambda count: 1 - 2 * (count % 2))


def make_click(i: int) -> ReferenceOperator:
    """Return the projector on at least one photon in mode `i`."""
    return _make_diagonal(f"click({i})", i, lambda count: min(count, 1))


def make_creation(i: int) -> ReferenceOperator:
    """Return the creation operator of mode `i`."""
    return ReferenceOperator(f"adag{i}", i + 1, lambda s: [(add_photons(s, i, 1), Surd.sqrt(s[i] + 1))])


def make_annihilation(i: int) -> ReferenceOperator:
    """Return the annihilation operator of mode `i`."""
    return ReferenceOperator(f"a{i}", i + 1, lambda s: [(add_photons(s, i, -1), Surd.sqrt(s[i]))] if s[i] else [])


def make_hopping(i: int, j: int, photons: int = 1) -> ReferenceOperator:
    """Return the Hermitian operator that moves `photons` photons between the modes `i` and `j`."""
    return (
        make_creation(i) ** photons * make_annihilation(j) ** photons
        + make_creation(j) ** photons * make_annihilation(i) ** photons
    )


def make_pauli(letter: str, qubit: int) -> ReferenceOperator:
    """Return the Pauli operator `letter` (X, Y or Z) of a dual-rail `qubit`."""
    i, j = 2 * qubit, 2 * qubit + 1
    y = make_constant(IMAGINARY) * (
        make_creation(j) * make_annihilation(i) + -1 * make_creation(i) * make_annihilation(j)
    )
    return {"X": make_hopping(i, j), "Y": y, "Z": make_number(i) + -1 * make_number(j)}[letter].with_text(
        f"{letter}{qubit}"
    )


def make_ket_bra(s: FockPattern, t: FockPattern) -> ReferenceOperator:
    """Return |s><t| on the first modes, times the identity on the others."""
    size = len(s)
    return ReferenceOperator(
        f"|{_format_pattern(s)}><{_format_pattern(t)}|", size, lambda u: [(s + u[size:], ONE)] if u[:size] == t else []
    )


def make_matrix(entry: Callable[[int, int], int], *, modes: int, photons: int) -> ReferenceOperator:
    """Return the operator on one sector whose matrix element in row i and column j is entry(i, j)."""
    basis = list(iter_patterns(modes, photons))
    rows = [[entry(i, j) for j in range(len(basis))] for i in range(len(basis))]
    columns = {t: [(s, Surd.from_value(rows[i][j])) for i, s in enumerate(basis)] for j, t in enumerate(basis)}
    return ReferenceOperator(str(rows), modes, lambda t: columns.get(t, []))


@dataclass(frozen=True, eq=False)
class ReferenceState:
    """A density matrix of fixed photon number, as text and as matrix elements."""

    text: str
    entries: OperatorEntries

    @property
    def photons(self) -> int:
        """The photon number."""
        return sum(next(iter(self.entries))[0])


def make_fock_state(*s: int) -> ReferenceState:
    """Return the Fock state with the occupations `s`."""
    return ReferenceState(f"|{_format_pattern(s)}>", {(s, s): ONE})


def make_single_photons(photons: int) -> ReferenceState:
    """Return the Fock state with one photon in each of the first `photons` modes."""
    return make_fock_state(*[1] * photons)


def make_superposition(amplitudes: Mapping[FockPattern, ExactNumber]) -> ReferenceState:
    """Return the normalised superposition of Fock states with these relative `amplitudes`."""
    kets = {s: Surd.from_value(c) for s, c in amplitudes.items()}
    norm = Surd.sum(c * c.conjugate() for c in kets.values())
    entries = {(s, t): c * d.conjugate() / norm for s, c in kets.items() for t, d in kets.items()}
    return ReferenceState(" + ".join(f"({c})*|{_format_pattern(s)}>" for s, c in kets.items()), entries)


def make_mixture(probabilities: Mapping[FockPattern, fmpq]) -> ReferenceState:
    """Return the mixture of Fock states with these `probabilities`."""
    text = " + ".join(f"({p})*{make_ket_bra(s, s).text}" for s, p in probabilities.items())
    return ReferenceState(text, {(s, s): Surd.from_value(p) for s, p in probabilities.items()})


@dataclass(frozen=True)
class ReferenceRule:
    """A postselection condition: a predicate on the first `modes` modes, and at most one photon in each block."""

    text: str = "fock"
    modes: int = 0
    predicate: Callable[[Sequence[int]], bool] = lambda s: True
    block_size: int = 0
    """0 for no blocks, 1 for unbunched, and q for q rails, where there are as many photons as blocks."""

    def accepts(self, s: FockPattern) -> bool:
        """Return whether the pattern `s` on the first modes can be part of an accepted outcome."""
        block_totals = (
            (sum(s[i : i + self.block_size]) for i in range(0, len(s), self.block_size)) if self.block_size else ()
        )
        return all(photons <= 1 for photons in block_totals) and self.predicate(s)


def list_lowering_terms(s: FockPattern, t: FockPattern) -> list[tuple[FockPattern, FockPattern, Surd]]:
    """Return the terms of the sum of L^j |s><t| / j! over all j: each way to take the same photons from both."""
    terms: list[tuple[FockPattern, FockPattern, int]] = [((), (), 1)]
    for a, b in zip(s, t, strict=True):
        choices = [(u, math.comb(a, u) * math.comb(b, u)) for u in range(min(a, b) + 1)]
        terms = [((*x, a - u), (*y, b - u), c * d) for x, y, c in terms for u, d in choices]
    return [(x, y, Surd.from_value(math.isqrt(c)) if s == t else Surd.sqrt(c)) for x, y, c in terms]


def lower_entries(x: OperatorEntries) -> OperatorEntries:
    """Return sum_i a_i X a_i+."""
    return sum_by_key(
        ((add_photons(s, i, -1), add_photons(t, i, -1)), c * Surd.sqrt(s[i] * t[i]))
        for (s, t), c in x.items()
        for i in range(len(s))
        if s[i] and t[i]
    )


def raise_entries(x: OperatorEntries) -> OperatorEntries:
    """Return sum_i a_i+ X a_i."""
    return sum_by_key(
        ((add_photons(s, i, 1), add_photons(t, i, 1)), c * Surd.sqrt((s[i] + 1) * (t[i] + 1)))
        for (s, t), c in x.items()
        for i in range(len(s))
    )


UNBUNCHED, DUAL_RAIL = ReferenceRule("unbunched", block_size=1), ReferenceRule("dual_rail", block_size=2)
