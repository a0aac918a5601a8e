"""Greedy generation of a covering array under constraints."""

import random
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import combinations

type Factors = Mapping[str, Sequence[str]]
"""The values of each factor. The first is its default."""
type FactorAssignment = dict[str, str]
type ForbiddenCombination = Mapping[str, Collection[str]]
"""Forbids every row that has one of the listed values for each of these factors."""


def list_pairs(factors: Factors) -> list[FactorAssignment]:
    """Return every pair of values of two different factors."""
    return [{a: x, b: y} for a, b in combinations(factors, 2) for x in factors[a] for y in factors[b]]


def is_forbidden(row: FactorAssignment, constraints: Iterable[ForbiddenCombination]) -> bool:
    """Return whether a complete or partial row matches a constraint."""
    return any(all(row.get(name) in values for name, values in constraint.items()) for constraint in constraints)


def generate_rows(
    factors: Factors, constraints: Sequence[ForbiddenCombination], required: Sequence[FactorAssignment] = ()
) -> list[FactorAssignment]:
    """Return rows that match no constraint, and cover each `required` partial row and each pair that such a row can.

    The result is deterministic. A factor keeps its default unless another value covers more new pairs.

    >>> rows = generate_rows({name: ["0", "1"] for name in "abc"}, [{"a": ["1"], "b": ["1"]}])
    >>> len({(row["a"], row["b"]) for row in rows}), len({(row["a"], row["c"]) for row in rows})
    (3, 4)
    """
    generator, pairs = random.Random(0), list_pairs(factors)
    uncovered = {frozenset(pair.items()) for pair in pairs}
    relevant = {
        (name, value): [x for x in constraints if value in x.get(name, ())]
        for name in factors
        for value in factors[name]
    }

    def complete_row(row: FactorAssignment, names: list[str]) -> FactorAssignment | None:
        if not names:
            return {name: row[name] for name in factors}
        name, *remaining = names

        def count_new_pairs(value: str) -> int:
            return sum(frozenset({item, (name, value)}) in uncovered for item in row.items())

        for value in sorted(factors[name], key=count_new_pairs, reverse=True):
            extended = row | {name: value}
            if not is_forbidden(extended, relevant[name, value]) and (result := complete_row(extended, remaining)):
                return result
        return None

    rows = []
    pairs.sort(key=lambda pair: -len(factors[min(pair)]) * len(factors[max(pair)]))  # these bound the row count
    for seed in [*required, *pairs]:
        if (seed in required or frozenset(seed.items()) in uncovered) and not is_forbidden(seed, constraints):
            names = [name for name in factors if name not in seed]
            if row := complete_row(seed, generator.sample(names, len(names))):
                rows.append(row)
                uncovered -= set(map(frozenset, combinations(row.items(), 2)))
    return rows
