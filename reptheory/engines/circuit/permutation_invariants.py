"""The invariants of a Haar block for labelled photons: the permutations that pair each a+ with an a."""

import math
from functools import cache
from itertools import permutations

import numpy as np
from flint import fmpq

from reptheory.engines.circuit.monomial_index import IndexArray, LocalKeys
from reptheory.exact.surd import Surd
from reptheory.representations.partitions import compute_content_product, compute_hook_product, iter_partitions
from reptheory.representations.symmetric_characters import compute_characters, compute_cycle_type


def build_permutation_invariants(keys: LocalKeys) -> IndexArray:
    """Return a matrix of 0 and 1, with one row for each permutation, that marks the `keys` which it pairs."""
    s, t, s_prime, t_prime = (basis.patterns[ranks] for basis, ranks in zip(keys.bases, keys.ranks, strict=True))
    created, destroyed = np.hstack([s, s_prime]), np.hstack([t, t_prime])
    return np.array([(created[:, x] == destroyed).all(axis=1) for x in permutations(range(created.shape[1]))], np.int8)


@cache
def compute_weingarten_values(order: int, wire_count: int) -> list[Surd]:
    """Return the Weingarten function of U(`wire_count`) on each cycle type in `iter_partitions(order)`."""
    weights = {
        shape: Surd.from_value(fmpq(1, compute_hook_product(shape))) / compute_content_product(wire_count, shape)
        for shape in iter_partitions(order, wire_count)
    }
    return [
        Surd.sum(weight * compute_characters(cycle_type).get(shape, 0) for shape, weight in weights.items())
        for cycle_type in iter_partitions(order)
    ]


@cache
def compute_cycle_type_table(order: int) -> IndexArray:
    """Return the index in `iter_partitions` of the cycle type of x y^-1, for each two permutations x and y."""
    elements = list(permutations(range(order)))
    type_indices = {cycle_type: index for index, cycle_type in enumerate(iter_partitions(order))}
    element_types = np.array([type_indices[compute_cycle_type(x)] for x in elements])
    table, digit_weights = np.array(elements), order ** np.arange(order)[::-1]
    quotients = table[:, np.argsort(table, axis=1)].reshape(-1, order)
    return element_types[np.searchsorted(table @ digit_weights, quotients @ digit_weights)].reshape(
        math.factorial(order), -1
    )
