import json
import pickle
import random
from collections import Counter

import numpy as np
import pytest
import sympy

import reptheory as rt
from appendix_checks.reference.weyl_characters import compute_character_terms
from reptheory import Irrep
from reptheory.representations import littlewood_richardson


def draw_irreps(seed, count):
    generator = random.Random(seed)
    m = generator.randint(2, 4)
    return [Irrep(sorted((generator.randint(-2, 2) for _ in range(m)), reverse=True)) for _ in range(count)]


@pytest.mark.parametrize("seed", range(12))
def test_tensor_product_obeys_ring_laws(seed):
    a, b, c = draw_irreps(seed, 3)
    product, eigenvalues = a * b, ["2", "i", "1/3", "2"][: a.modes]
    assert product == b * a
    assert product * c == a * (b * c)
    assert product.dimension == a.dimension * b.dimension
    assert {irrep.dual: count for irrep, count in product.items()} == a.dual * b.dual
    assert (a * a.dual)[Irrep([], modes=a.modes)] == 1
    assert all((irrep * b.dual)[a] == count for irrep, count in product.items())
    total = sum(irrep.character(eigenvalues) * count for irrep, count in product.items())
    assert sympy.expand(total - a.character(eigenvalues) * b.character(eigenvalues)) == 0


@pytest.mark.parametrize("seed", range(12))
def test_weights_character_and_branching_match_weyl_formula(seed):
    [irrep] = draw_irreps(100 + seed, 1)
    expected = compute_character_terms(irrep.highest_weight)
    assert irrep.weight_multiplicities() == expected
    assert all(irrep.multiplicity(weight) == count for weight, count in expected.items())
    assert irrep.multiplicity([x + 1 for x in irrep.highest_weight]) == 0
    assert irrep.dimension == irrep.character([1] * irrep.modes) == sum(expected.values())
    values = [2, -3, 5, 7][: irrep.modes]
    assert irrep.character().subs({f"x{i}": x for i, x in enumerate(values)}) == irrep.character(values)
    restriction = sum((Counter(branch.weight_multiplicities()) for branch in irrep.branch()), Counter())
    assert restriction == {weight[:-1]: count for weight, count in expected.items()}


@pytest.mark.parametrize("statistics", ["boson", "fermion"])
@pytest.mark.parametrize("k", range(4))
def test_components_match_dual_pair(k, statistics):
    irrep = Irrep.from_component(k, modes="m", statistics=statistics)
    assert sympy.expand(irrep.dimension - rt.component_dimension(k, modes="m", statistics=statistics)) == 0
    assert sympy.expand(irrep.casimir - rt.casimir_eigenvalue(k, modes="m", statistics=statistics)) == 0
    numeric = Irrep.from_component(k, modes=6, statistics=statistics)
    assert numeric.multiplicity([0] * 6) / numeric.dimension == rt.frame_eigenvalue(k, modes=6, statistics=statistics)


def test_sector_times_dual_has_each_component_once():
    sector = Irrep([3], modes=4)
    assert sector * sector.dual == {Irrep.from_component(k, modes=4): 1 for k in range(4)}


def test_products_of_sectors_match_decompose_copies():
    product = Irrep([2], modes="m") * Irrep([1], modes="m") * Irrep([3], modes="m")
    summands = rt.decompose_copies(photons=[2, 1, 3])
    assert product == {Irrep(summand.shape, modes="m"): summand.multiplicity for summand in summands}
    assert all(Irrep(summand.shape, modes="m").dimension == summand.dimension for summand in summands)


def test_symbolic_decompositions_hold_from_min_modes():
    def compute_results(modes):
        return Irrep([2, -1], modes=modes) * Irrep([1, 1, -1], modes=modes), Irrep([2, 1, -1], modes=modes).branch()

    product, restriction = compute_results("m")
    assert (product.min_modes, restriction.min_modes) == (5, 3)
    for m in (5, 6, 1000):
        for symbolic, numeric in zip((product, restriction), compute_results(m), strict=True):
            assert [(x.label, x.dimension.subs("m", m)) for x in symbolic] == [(x.label, x.dimension) for x in numeric]
    assert len(compute_results(4)[0]) < len(product)
    assert "for m >= 5" in product.render()


def test_square_of_component_6_has_231_irreps():
    """LiE 2.2.2 gives the same count."""
    irrep = Irrep([6, -6], modes=12)
    assert (len(irrep * irrep), (irrep * irrep).dimension) == (231, irrep.dimension**2)


def test_character_of_float_eigenvalues_is_decimal():
    eigenvalues = np.exp(1j * np.array([0.3, 1.1, 2.9]))
    value = Irrep([1, 0, -1]).character(eigenvalues)
    assert value.has(sympy.Float)
    assert complex(value) == pytest.approx(abs(eigenvalues.sum()) ** 2 - 1)


def test_values_round_trip():
    product = Irrep("1,-1", modes="m") * Irrep("1", modes="m")
    assert pickle.loads(pickle.dumps(product)) == product
    assert [row["highest_weight"] for row in json.loads(product.render("json"))][-1] == "(1,0,...,0)"
    assert repr(Irrep([2, 0, -1], modes="m")) == "Irrep((2, -1), modes='m')"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Irrep([0, 1]), "non-increasing"),
        (lambda: Irrep([1.5, 0]), "must be integers"),
        (lambda: Irrep([1, 1, -1], modes=2), "3 entries"),
        (lambda: Irrep(rt.YoungDiagram([2, 1])), "Give `modes`"),
        (lambda: Irrep([1, 0]) * Irrep([1, 0, 0]), "same `modes`"),
        (lambda: Irrep([1], modes="m").character(), "numeric size"),
        (lambda: Irrep([1, 0]).character([1, 0]), "2 nonzero numbers"),
        (lambda: Irrep([1, 0]).multiplicity([1]), "one for each mode"),
        (lambda: Irrep([1]).branch(), "no restriction"),
        (lambda: Irrep.from_component(3, modes=4, statistics="fermion"), "at most m/2"),
        (lambda: Irrep(range(60, 0, -3)).multiplicity([0] * 20), "limit"),
        (lambda: Irrep(range(60, 0, -3)).branch(), "limit"),
    ],
)
def test_rejects_invalid_input(call, message):
    with pytest.raises(rt.InputError, match=message):
        call()


def test_tensor_product_stops_at_step_limit(monkeypatch):
    monkeypatch.setattr(littlewood_richardson, "MAX_LITTLEWOOD_RICHARDSON_STEPS", 100)
    with pytest.raises(rt.TooLargeError, match="tensor product"):
        Irrep([3, 0, -3]) * Irrep([3, 0, -3])


def test_overflow_fallbacks_give_same_product(monkeypatch):
    irrep = Irrep([3, 1, 0, -2])
    expected = irrep * irrep
    monkeypatch.setattr(littlewood_richardson, "_MAX_INT64_TOTAL", 4)
    assert irrep * irrep == expected
