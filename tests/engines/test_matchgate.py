"""Moments over matchgates, against reference values, closed forms and integration over Hurwitz's angles."""

import json
import math
import pickle
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import sympy
from sympy import Rational

import reptheory as rt
from appendix_checks.reference.matchgate_rotations import build_majoranas, compute_moments
from reptheory.errors import InputError

OPTIONS = {"statistics": "fermion", "ensemble": "matchgate"}
compute_result = partial(rt.moments, **OPTIONS)
m = sympy.Symbol("m")


def assert_equal_moments(result, expected):
    actual = {name: str(getattr(result, name)) for name in expected._fields}
    assert actual == {name: str(value) for name, value in expected._asdict().items()}


@pytest.mark.parametrize(
    ("state", "observable", "mean", "variance"),
    [
        ("1,0,1,0", "parity(0)", "0", "1/7"),
        ("1,0,1,0", "n0*n1", "1/4", "13/560"),
        ("|1,1,0,0> + |0,0,1,1>", "n0*n1", "1/4", "1/80"),
    ],
)
def test_reference_values(state, observable, mean, variance):
    result = compute_result(state, observable)
    assert (result.mean, result.variance) == (Rational(mean), Rational(variance))


@pytest.mark.parametrize("length", [1, 2, 500, 999])
def test_parity_string_on_a_thousand_modes(length):
    result = compute_result("|1,0>^500", "*".join(f"parity({j})" for j in range(length)))
    assert result.variance == Rational(math.comb(1000, length), math.comb(2000, 2 * length))


@pytest.mark.parametrize("modes", [1, 2, 3, 4, 9, 40])
def test_return_probability_of_the_vacuum(modes):
    # The mean is 1 over the dimension of the half-spin representation, and the mean square is 1 over that of its
    # Cartan square.
    result = compute_result([0] * modes, "state")
    assert (result.mean, result.second_moment) == (Rational(2, 2**modes), Rational(2, math.comb(2 * modes, modes)))
    assert result.shot_variance == result.mean - result.second_moment
    vacuum = ",".join("0" * modes)
    assert compute_result([1], f"|{vacuum}><{vacuum}|", modes=modes).second_moment == 0  # the other parity


@pytest.mark.parametrize("seed", range(12))
def test_random_problem_agrees_with_angle_integration(seed):
    rng, modes = np.random.default_rng(seed), 1 + seed % 3
    majoranas, patterns = build_majoranas(modes), [tuple(map(int, f"{i:0{modes}b}")) for i in range(2**modes)]
    vectors = rng.integers(-2, 3, (2, 2**modes)) + 1j * rng.integers(-1, 2, (2, 2**modes))
    vectors[:, 0] = 1
    density = sum(np.outer(vector, vector.conj()) for vector in vectors)
    state = rt.mixture(
        {
            rt.superposition(dict(zip(patterns, vector.tolist(), strict=True))): Rational(
                round(np.vdot(vector, vector).real), round(density.trace().real)
            )
            for vector in vectors
        }
    )
    terms, observable = [], 0
    for mask in rng.choice(4**modes, min(4**modes, 24), replace=False):
        indices, c = [j for j in rng.permutation(2 * modes) if mask >> j & 1], rng.integers(-3, 4)
        is_imaginary = len(indices) % 4 > 1
        terms.append("*".join([f"({c})", *["i"] * is_imaginary, *(f"gamma{j}" for j in indices)]))
        identity = np.eye(2**modes)
        observable += c * 1j**is_imaginary * np.linalg.multi_dot([identity, identity, *(majoranas[j] for j in indices)])
    rule, accepts = [
        ("fock", lambda s: True),
        ("[0]==0", lambda s: s[0] == 0),
        ("total<=1", lambda s: sum(s) <= 1),
        ("[0]==1 | total==0", lambda s: s[0] == 1 or not any(s)),
    ][seed % 4]
    projector = np.diag(list(map(accepts, patterns))).astype(float)
    expected = compute_moments(density, projector @ observable @ projector)
    assert_equal_moments(compute_result(state, " + ".join(terms), postselect=rule), expected)


def test_factored_terms_agree_with_their_expansion():
    state, modes = "|1,0,0,0,0,0,0,0> + i|0,1,1,0,0,0,1,0> + 2|1,1,0,0,0,0,0,0>", range(1, 8)
    factored = "w*gamma0*" + "*".join(f"n{j}" for j in modes) + " + n0*n1*n2*n3*n4*n5*n6*n7 + gamma0*n3 + n1"
    majorana_form = factored.replace("n3", "(1/2 + i/2*gamma6*gamma7)")
    padding = " + ".join(f"w*n{i}*parity({j})*click({k})" for i in modes for j in range(i) for k in range(j))
    result = compute_result(state, factored, parameters="w")
    # Many terms make the engine expand the long products, and the covariance is linear.
    expanded = compute_result(state, f"{majorana_form} + {padding}", parameters="w")
    difference = expanded.covariance(factored) - result.covariance(padding)
    assert sympy.expand(difference - result.variance) == 0


def test_dual_rail_agrees_with_a_function_of_the_outcome():
    result = compute_result("|0,0,0,0> + |1,1,0,0>", "Z0*n2 + 1", postselect="dual_rail")
    function = compute_result(
        "|0,0,0,0> + |1,1,0,0>", lambda s: ((s[0] - s[1]) * s[2] + 1) * (s[0] + s[1] == s[2] + s[3] == 1)
    )
    assert (result.mean, result.variance, result.acceptance) == (function.mean, function.variance, Rational(1, 2))


def test_coherences_between_particle_numbers_count():
    assert compute_result("|0,0> + |1,0>", "gamma0").variance == Rational(1, 4)
    assert compute_result("1/2|0,0><0,0| + 1/2|1,0><1,0|", "gamma0").variance == 0
    result = compute_result("|0,0> + t|1,0>", "gamma0", parameters="t")
    assert result.variance.subs("t", 2) == rt.moments(result.problem.at(t=2)).variance == Rational(4, 25)


def test_formula_in_m_holds_from_its_stated_minimum():
    result = compute_result("|1,1> + |0,0>", "n0*n1 + i*gamma0*gamma3", modes="m")
    assert result.holds_for == "m >= 3"
    for modes in (3, 4, 7):
        numeric = rt.moments(result.problem.at(m=modes))
        for name in ("mean", "variance", "gradient_variance", "shot_variance"):
            assert getattr(result, name).subs(m, modes) == getattr(numeric, name)


def test_fock_state_with_symbolic_particle_number():
    result = compute_result(photons="n", modes="m", observable="parity(0)")
    assert sympy.cancel(result.variance - 1 / (2 * m - 1)) == 0
    assert "1/(2*m - 1)" in result.render()


def test_gradient_variance_of_one_mode_by_hand():
    # f = cos(theta + phase), so the derivative has the variance 1/2.
    result = compute_result("|0> + |1>", "gamma0")
    assert result.gradient_variance == result.gradient_variance_for("n0") == Rational(1, 2)


@pytest.mark.parametrize(
    ("state", "observable", "options"),
    [
        (
            "|0,0,0> + i|1,1,0> + 2|0,0,1>",
            "gamma3 + n0*n1*n2 + adag0*adag2 + a2*a0",
            {"generator": "n0 + i*gamma1*gamma4"},
        ),
        ("1/4|0,0><0,0| + 3/4|1,1><1,1|", "X0 + n0", {"postselect": "dual_rail", "modes": 4}),
    ],
)
def test_simulation_agrees(state, observable, options):
    assert rt.simulate(state, observable, samples=12_000, **OPTIONS, **options).verdict == "agrees"


def test_simulation_rejects_a_wrong_variance():
    assert rt.simulate("1,0", "parity(0)", samples=8000, variance="1/4", **OPTIONS).verdict == "disagrees"


def test_reports_name_the_ensemble_and_the_degrees():
    result = pickle.loads(pickle.dumps(compute_result("1,0,1,0", "n0*n1")))
    data = json.loads(result.render("json"))
    assert [(x["degree"], x["contribution"]) for x in data["majorana_components"]] == [
        (0, "1/16"),
        (2, "1/56"),
        (4, "3/560"),
    ]
    assert data["ensemble"] == "matchgate"
    table = rt.table("1,0,1,0", "n0", statistics="fermion", ensemble=["haar", "matchgate"], postselect="fock")
    assert [row.variance for row in table] == [Rational(1, 20), Rational(1, 28)]
    for text in (result.render(), table.render()):
        assert "m(2m-1) generators" in text
        assert "Eq." not in text


def test_declared_parameter_keeps_the_name_gamma0():
    assert str(rt.moments("1,0", "gamma0*n0", parameters="gamma0").mean) == "gamma0/2"


def test_number_conserving_majorana_product_works_under_haar():
    assert rt.moments("1,0,1,0", "i*gamma0*gamma1", statistics="fermion").variance == Rational(4, 20)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rt.moments("1,0", "n0", ensemble="matchgate"), "matchgate.*statistics='boson'"),
        (lambda: rt.moments("1,0", "i*gamma0*gamma1"), "gamma0 is a Majorana operator"),
        (lambda: rt.moments("1,0", "i*gamma0*gamma3", statistics="fermion"), "Only `ensemble='matchgate'`"),
        (lambda: replace(compute_result("1,0", "gamma0").problem, ensemble=rt.Haar()), "changes the fermion number"),
        (lambda: compute_result("1,0", "gamma0*gamma3"), "needs a factor of i"),
        (lambda: compute_result("1,0", "gamma4"), "acts on mode 2"),
        (lambda: compute_result("1,0", "n0", transmittance="1/2"), "transmittance.*matchgate"),
        (lambda: compute_result("1,0", "n0", order=3), "order.*matchgate"),
        (lambda: compute_result("1,0", "n0", postselect="unbunched"), "unbunched.*matchgate"),
        (lambda: compute_result("1,0", "n0", postselect="total==2"), "conserves the parity"),
        (lambda: compute_result("1,0", "n0", postselect="total==1", modes="m"), "`modes` as a number"),
        (lambda: compute_result("|1,0>^10", "n0", postselect="total==10"), "projector of `postselect`"),
        (lambda: compute_result("1,0", [[1, 0], [0, 2]]), "one number of particles"),
        (lambda: compute_result("1,0", "state", modes="m"), "'state'.*matchgate"),
        (lambda: compute_result(photons="n", modes=2, observable="n0*n1").mean, "parity of the particle number"),
        (lambda: compute_result("1,0", "n0").anticoncentration, "P2.*matchgate"),
        (lambda: compute_result("1,0", "n0").components, "matchgate"),
        (lambda: compute_result("1,0,0", "n0").gradient_variance_for("n0*n1"), "Majorana degree 4"),
        (lambda: compute_result("1,0", "n0").gradient_variance_for("X0"), r"so\(4\)"),
        (lambda: rt.moments("1,0", "n0").majorana_components, "matchgate'` only"),
        (lambda: rt.explain("1,0", "n0", **OPTIONS), "cannot be given with"),
        (lambda: rt.simulate("|1,0>^6", "n0", **OPTIONS), "simulated matchgate state"),
    ],
)
def test_unsupported_input_is_rejected_by_name(call, message):
    with pytest.raises(InputError, match=message):
        call()
