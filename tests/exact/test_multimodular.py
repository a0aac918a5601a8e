"""Reconstruction from residues and Lagrange polynomials, against plain integer arithmetic."""

import math
import random

import numpy as np
import pytest
import sympy
from flint import fmpq

from reptheory.exact.lagrange import build_lagrange_polynomials, solve_vandermonde
from reptheory.exact.multimodular import compute_residues, iter_primes_descending, reconstruct_integers, take_primes


@pytest.mark.parametrize("max_prime", [100, 101, 102])
def test_prime_range_includes_both_limits(max_prime):
    assert list(iter_primes_descending(max_prime, 11)) == list(sympy.primerange(11, max_prime + 1))[::-1]


@pytest.mark.parametrize("bit_count", [1, 64, 500])
def test_reconstruction_inverts_reduction(bit_count):
    rng, bound = random.Random(bit_count), 1 << bit_count
    numbers = [-bound, 0, bound, *(rng.randint(-bound, bound) for _ in range(20))]
    primes = take_primes(iter_primes_descending(1 << 31), 2 * bound)
    assert math.prod(primes[:-1]) <= 2 * bound
    residues = compute_residues(np.array(numbers, object), np.array(primes))
    assert reconstruct_integers(residues, primes).tolist() == numbers


@pytest.mark.parametrize("node_count", [1, 2, 9])
def test_vandermonde_solution_matches_known_weights(node_count):
    rng, primes = random.Random(node_count), np.array([2**31 - 1, 65537])
    nodes = np.array(rng.sample(range(-999, 999), node_count), object)
    weights = np.array([[rng.randint(-99, 99) for _ in range(3)] for _ in nodes], object)
    moments = np.array([nodes**k @ weights for k in range(node_count)])
    actual = solve_vandermonde(compute_residues(moments, primes), compute_residues(nodes, primes), primes)
    assert actual.tolist() == compute_residues(weights, primes).tolist()


@pytest.mark.parametrize("nodes", [[7], [-3, 0, 4, 10**30], [fmpq(1, 2), fmpq(-5, 3), fmpq(2)]])
def test_lagrange_polynomials_are_dual_to_nodes(nodes):
    polynomials = build_lagrange_polynomials(nodes)
    assert [[polynomials[x](y) for y in nodes] for x in nodes] == np.eye(len(nodes), dtype=int).tolist()
    assert {polynomial.degree() for polynomial in polynomials.values()} == {len(nodes) - 1}
