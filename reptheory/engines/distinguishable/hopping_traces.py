"""Permutation traces of observables that move photons between modes, where the moving photon is unambiguous.

In general it is ambiguous: adag0*adag1*a2*a3 could send the photon of mode 2 to mode 0 or to mode 1, and
the two differ for distinguishable photons. It is unambiguous for a one-body operator, and on a rail
code, where each photon stays in its block.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from reptheory.engines.distinguishable.necklaces import CopySizes, PermutationClass, count_copy_sizes, list_classes
from reptheory.engines.distinguishable.weingarten_pairing import ScaledClassVector, split_into_integer_vectors
from reptheory.exact.surd import ZERO, Surd
from reptheory.model.mode_polynomials import ModePolynomial
from reptheory.profiles.profile import Profile

type PermutationTraces = dict[CopySizes, list[ScaledClassVector]]


def compute_rail_traces(profile: Profile, n: int, copy_count: int) -> PermutationTraces:
    """Return the traces of X (x) Y on a rail code from their `profile`, or for one copy those of X Y.

    A cycle stays in one block, so it is a fixed point or a swap between the copies. The traces with r blocks
    swapped sum to the level h_r of the profile.
    """
    if copy_count == 1:
        return _to_class_vectors({("x",) * n: profile.compute_level(n) * math.factorial(n)})
    values = {}
    for r in range(n + 1):
        arrangement_count = math.factorial(r) * math.factorial(n - r) ** 2
        values[("x",) * (n - r) + ("xy",) * r + ("y",) * (n - r)] = profile.compute_level(r) * arrangement_count
    return _to_class_vectors(values)


def compute_one_body_traces(x: ModePolynomial, y: ModePolynomial, copy_count: int) -> PermutationTraces:
    """Return the traces of X (x) Y, or for one copy those of X Y, in the form that pairs with reduced states."""
    first, second = _OneBodyOperator.from_polynomial(x), _OneBodyOperator.from_polynomial(y)
    product_of_traces = first.trace * second.trace
    trace_of_product = Surd.sum(c * second.matrix.get((j, i), ZERO) for (i, j), c in first.matrix.items())
    left, right = first.trace * second.constant, first.constant * second.trace
    values: dict[PermutationClass, Surd] = {(): first.constant * second.constant}
    if copy_count == 1:
        return _to_class_vectors(
            values
            | {
                ("x",): left + right + trace_of_product,
                ("x", "x"): 2 * product_of_traces,
                ("xx",): 2 * trace_of_product,
            }
        )
    return _to_class_vectors(
        values | {("x",): left, ("y",): right, ("x", "y"): product_of_traces, ("xy",): trace_of_product}
    )


class _OneBodyOperator(NamedTuple):
    """constant + sum_ij matrix[i, j] adag_i a_j."""

    constant: Surd
    matrix: dict[tuple[int, int], Surd]

    @staticmethod
    def from_polynomial(polynomial: ModePolynomial) -> _OneBodyOperator:
        words = polynomial.expand_words()
        constant = words.pop((), ZERO)
        matrix = {
            (
                next(i for i, letter in word if letter.creation_power),
                next(j for j, letter in word if letter.annihilation_power),
            ): c
            for word, c in words.items()
        }
        return _OneBodyOperator(constant, matrix)

    @property
    def trace(self) -> Surd:
        return Surd.sum(c for (i, j), c in self.matrix.items() if i == j)


def _to_class_vectors(values: Mapping[PermutationClass, Surd]) -> PermutationTraces:
    """Return `values`, keyed by class, as vectors over all classes of each pair of photon numbers."""
    all_sizes = {count_copy_sizes("".join(cycles)) for cycles in values}
    return {
        sizes: split_into_integer_vectors([values.get(cycles, ZERO) for cycles in list_classes(*sizes)])
        for sizes in all_sizes
    }
