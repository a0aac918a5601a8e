"""Moments above the second, and products of costs, for fermions."""

import math
from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
import sympy
from sympy import Rational, rf

import reptheory as rt
from reptheory.errors import InputError, UnsupportedError
from tests.helpers.openfermion_circuits import draw_problem, get_annihilators


def compute_haar_product_mean(problems, modes, particles):
    """Return E[f_1 ... f_t] for one-particle or two-particle costs by Weingarten calculus on the particles' tensors."""
    a, count = get_annihilators(modes), particles * len(problems)
    kets = np.eye(2**modes)[:, :1].T
    for _ in range(particles):
        kets = np.concatenate([kets @ x for x in a])
    kets /= math.factorial(particles) ** 0.5
    orders = list(permutations(range(count)))

    def compute_permutation_traces(matrices):
        tensors = [(kets @ x @ kets.T).reshape((modes,) * 2 * particles) for x in matrices]
        slots = np.arange(count).reshape(-1, particles)
        operands = (
            [x for tensor, row in zip(tensors, slots, strict=True) for x in (tensor, [*row, *np.take(order, row)])]
            for order in orders
        )
        return np.array([np.einsum(*x, []) for x in operands])

    table = np.array(orders)
    products = np.argsort(table, axis=1)[:, table].reshape(-1, count)
    orbit = minima = np.broadcast_to(np.arange(count), products.shape)
    for _ in range(count):
        orbit = np.take_along_axis(products, orbit, axis=1)
        minima = np.minimum(minima, orbit)
    gram = float(modes) ** (minima == np.arange(count)).sum(axis=1).reshape(len(orders), -1)
    state_traces = compute_permutation_traces([np.outer(x.ket, x.ket.conj()) for x in problems])
    observable_traces = compute_permutation_traces([x.observable for x in problems])
    return np.vdot(state_traces, np.linalg.pinv(gram, 1e-10, hermitian=True) @ observable_traces).real


@pytest.mark.parametrize("seed", range(3))
def test_product_of_three_costs_agrees_with_openfermion(seed):
    rng = np.random.default_rng(seed)
    problems = [draw_problem(rng, 4, 2, postselect=index < seed) for index in range(3)]
    actual = rt.mean_of_product(*(rt.read_problem(**x.options) for x in problems))
    assert actual != 0
    assert float(actual) == pytest.approx(compute_haar_product_mean(problems, 4, 2), abs=1e-10)


@pytest.mark.parametrize("seed", range(6))
def test_square_agrees_with_second_moment(seed):
    transmittance = Fraction(2, 3) if seed % 3 == 0 else None
    problem = draw_problem(np.random.default_rng(seed), 5, 3, postselect=seed % 2, transmittance=transmittance)
    result = rt.moments(**problem.options)
    assert rt.mean_of_product(result, result) == result.second_moment


@pytest.mark.parametrize(
    ("observable", "postselect"), [("X0*Z1", "dual_rail"), ("parity(0)*parity(1)*parity(4)*parity(5)", None)]
)
def test_square_agrees_with_second_moment_on_all_particles(observable, postselect):
    result = rt.moments("1,0,1,0,1,0", observable, postselect=postselect, statistics="fermion")
    assert rt.mean_of_product(result, result) == result.second_moment


def test_outcome_probability_has_the_moments_of_a_determinant():
    result = rt.moments("1,1,0,0", "|1,1,0,0><1,1,0,0|", statistics="fermion", order=3)
    assert result.moments == [Rational(1, 6), Rational(1, 20), Rational(1, 50)]
    assert result.shape_terms == {(3, 3): Rational(1, 50)}
    m = sympy.Symbol("m")
    actual = rt.moments(photons=3, modes="m", observable="state", statistics="fermion", order=3).moments[2]
    assert sympy.cancel(actual - math.prod(rf(j + 1, 3) / rf(m - j, 3) for j in range(3))) == 0


def test_occupation_is_a_beta_variable():
    m, n = sympy.symbols("m n")
    actual = rt.moments(photons="n", modes="m", observable="n0", statistics="fermion", order=4).moments[3]
    assert sympy.cancel(actual - rf(n, 4) / rf(m, 4)) == 0


def test_full_sector_is_constant():

    assert rt.moments("1,1,1", "2*n0*n1", statistics="fermion", order=4).moments == [2, 4, 8, 16]


def test_rejects_mixed_statistics():
    with pytest.raises(InputError, match="mix `statistics='boson'` and `statistics='fermion'`"):
        rt.mean_of_product(rt.read_problem("1,0", "n0"), rt.read_problem("1,0", "n0", statistics="fermion"))


def test_rejects_product_over_a_circuit():
    with pytest.raises(UnsupportedError, match="mesh"):
        rt.mean_of_product(rt.read_problem("1,0", "n0", statistics="fermion", ensemble="mesh"))
