"""Regions and signs, against direct enumeration."""

import random
from itertools import islice, product

import pytest

from reptheory.exact.rational_functions import make_symbol
from reptheory.model.scope import Scope, SizeBound
from reptheory.proofs.regions import Region

a, b, k, n = map(make_symbol, "abkn")


def build_region(integer_names, *bounds):
    return Region(Scope(tuple(SizeBound(*bound) for bound in bounds)), integer_names)


@pytest.mark.parametrize("seed", range(30))
def test_points_and_signs_agree_with_enumeration(seed):
    rng = random.Random(seed)

    def generate_linear_form():
        return rng.randint(-3, 3) * n + rng.randint(-3, 3) * k + rng.randint(-4, 4)

    bounds = [(generate_linear_form(), rng.choice([">=", ">", "<=", "!="]), 0) for _ in range(2)]
    region = build_region("nk", *bounds)
    box = [{"k": x, "n": y} for x, y in product(range(-7, 8), repeat=2)]
    inside = [point for point in box if region.contains(point)]
    enumerated = [point for point in islice(region.iter_points(), 200) if max(map(abs, point.values())) <= 3]
    small = [point for point in inside if max(map(abs, point.values())) <= 3]
    assert sorted(map(str, enumerated)) == sorted(map(str, small))
    for value in (
        generate_linear_form(),
        generate_linear_form() * generate_linear_form(),
        generate_linear_form() ** 2 + generate_linear_form(),
    ):
        values = [value.substitute(point).constant for point in inside]
        assert {(x > 0) - (x < 0) for x in values} <= region.compute_signs(value)


def test_univariate_signs_are_decided_exactly():
    region = build_region("n", (n, ">=", 0))
    assert region.find_constant_sign((n - 1000) ** 2 + 1) == 1
    assert (
        region.find_constant_sign(9 * (n - 1000) ** 2 - 9 * (n - 1000) + 1) == 1
    )  # negative only between two integers
    assert region.compute_signs((n - 1000) ** 2 - 2) == {-1, 1}
    assert not region.is_non_negative(1 / (n - 5) ** 2)


def test_real_parameters_respect_their_bounds():
    region = build_region("n", (n, ">=", 0), (a, ">", 0), (a, "<=", 1))
    assert region.find_constant_sign(a + n) == 1
    assert region.compute_signs(a - a**2) == {0, 1}
    assert region.compute_signs((2 * a - 1) ** 2) == {0, 1}
    assert region.compute_signs(8 * a**2 - 8 * a + 1) == {-1, 0, 1}
    assert region.is_non_negative((a - b) ** 2)
    assert not region.is_nonzero(b + n)
    assert all(0 < point["a"] <= 1 for point in islice(region.iter_points(), 30))
