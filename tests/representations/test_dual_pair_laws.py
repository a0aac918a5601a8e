"""The algebraic laws of a dual pair, for bosons and for fermions."""

from itertools import product
from math import comb, factorial, prod

import pytest
from flint import fmpq

from reptheory.representations.dual_pairs import BOSONIC_PAIR, FERMIONIC_PAIR

SIZES = [(m, n) for m in range(2, 8) for n in range(m + 1)]
for_each_pair = pytest.mark.parametrize("pair", [BOSONIC_PAIR, FERMIONIC_PAIR], ids=["boson", "fermion"])


def list_components(pair, m, n):
    return range(pair.get_max_component(m, n) + 1)


def list_indices(pair):
    return [(k, m, n) for m, n in SIZES for k in list_components(pair, m, n)]


@for_each_pair
def test_component_dimensions_sum_to_those_of_all_and_of_diagonal_operators(pair):
    for m, n in [(1, 0), (1, 1), *SIZES]:
        components, dimension = list_components(pair, m, n), pair.compute_sector_dimension(m, n)
        assert sum(pair.compute_irrep_dimension(k, m) for k in components) == dimension**2
        assert sum(pair.compute_diagonal_dimension(k, m) for k in components) == dimension


@for_each_pair
def test_dimension_and_casimir_value_match_the_highest_weight(pair):
    for k, m, _ in list_indices(pair):
        positive_part = [k] if pair is BOSONIC_PAIR else [1] * k
        weight = [*positive_part, *[0] * (m - 2 * len(positive_part)), *(-x for x in positive_part)]
        dimension = prod(fmpq(weight[i] - weight[j] + j - i, j - i) for j in range(m) for i in range(j))
        assert pair.compute_irrep_dimension(k, m) == pair.compute_weyl_dimension(k, m) == dimension
        assert pair.compute_casimir_value(k, m) == sum(x * (x + m - 1 - 2 * i) for i, x in enumerate(weight))


@for_each_pair
def test_ladder_values_satisfy_the_sl2_relations(pair):
    for k, m, n in list_indices(pair):
        assert pair.compute_ladder_value(k, m, k) == 0
        commutator = pair.compute_ladder_value(k, m, n + 1) - pair.compute_ladder_value(k, m, n)
        assert commutator == pair.compute_grading_value(m, n)
        ladder_product = prod(pair.compute_ladder_value(k, m, j) for j in range(k + 1, n + 1))
        assert pair.compute_raising_norm(k, m, n) * factorial(n - k) ** 2 == ladder_product


@for_each_pair
def test_projector_coefficients_invert_the_ladder(pair):
    # A unit vector of component j has the profile h_r = |L^(n-r) X|^2 / (n-r)!^2, and no norm in other components.
    for m, n in SIZES:
        for j, k in product(list_components(pair, m, n), repeat=2):
            norm = sum(
                pair.compute_projector_coefficient(k, r, m, n)
                * fmpq(prod(pair.compute_ladder_value(j, m, i) for i in range(r + 1, n + 1)), factorial(n - r) ** 2)
                for r in range(j, k + 1)
            )
            assert norm == (j == k)


@for_each_pair
def test_mixing_ratio_relates_consecutive_mixing_factors(pair):
    for k, m, _ in list_indices(pair):
        for r in range(k + 1):
            expected = pair.compute_mixing_factor(k, r + 1, m)
            assert pair.compute_mixing_factor(k, r, m) * pair.compute_mixing_ratio(k, r, m) == expected


def test_slater_determinant_has_the_second_moment_of_a_squared_minor():
    for m, n in SIZES:
        second_moment = sum(
            sum(FERMIONIC_PAIR.compute_projector_coefficient(k, r, m, n) * comb(n, r) for r in range(k + 1)) ** 2
            / FERMIONIC_PAIR.compute_irrep_dimension(k, m)
            for k in list_components(FERMIONIC_PAIR, m, n)
        )
        assert second_moment == fmpq(n + 1, comb(m, n) * comb(m + 1, n))
