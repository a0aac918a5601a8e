"""Threshold detectors on some modes and number-resolving detectors on the others."""

import random
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq
from sympy import Rational

import reptheory as rt
from simulators.monte_carlo.cost_function import build_cost_function
from tests.helpers.loss_modes import InputPhoton, LossSplitter, compute_counting_moments
from tests.helpers.simulation import evaluate_cost

RULES = {
    None: lambda r: True,
    "unbunched": lambda r: max(r) == 1 and sum(r) == 3,
    "unbunched & total>=2": lambda r: max(r) == 1 and sum(r) >= 2,
    "total==2": lambda r: sum(r) == 2,
    "total>=3": lambda r: sum(r) >= 3,
    "[0,1]==2": lambda r: r[0] + r[1] == 2,
    "[0,1]>0 & [2]<2": lambda r: r[0] + r[1] > 0 and r[2] < 2,
    "[0,2]==1 | [1]==2": lambda r: r[0] + r[2] == 1 or r[1] == 2,
}
DETECTOR_LAYOUTS = ["threshold,pnr,pnr", "pnr,threshold,pnr", "threshold,pnr,threshold"]


@pytest.mark.parametrize("seed", range(2 * len(RULES)))
def test_haar_moments_match_weingarten_integration(seed):
    rng = random.Random(seed)
    rule, kinds = list(RULES)[seed % len(RULES)], rng.choice(DETECTOR_LAYOUTS)
    options, losses = {}, [LossSplitter()] * 3
    photons = [InputPhoton(0), InputPhoton(0), InputPhoton(1)]
    if rng.random() < 0.5:
        options["efficiencies"] = "1,16/25,1"
        losses = [LossSplitter(), LossSplitter(fmpq(4, 5), fmpq(3, 5)), LossSplitter()]
    if seed >= len(RULES):
        options["overlaps"] = [[1, 1, 0], [1, 1, 0], [0, 0, 1]]
        photons[2] = InputPhoton(1, (0, 1))

    def compute_value(*counts):
        r = [min(n, 1) if kind == "threshold" else n for n, kind in zip(counts, kinds.split(","), strict=True)]
        return RULES[rule](r) * (r[0] ** 2 + 3 * r[1] * r[2] + (-1) ** r[1])

    expected = compute_counting_moments([(1, [photons])], losses, compute_value)
    actual = rt.moments("2,1,0", "n0^2 + 3*n1*n2 + parity(1)", postselect=rule, detectors=kinds, **options)
    for name in ("mean", "variance", "gradient_variance"):
        assert getattr(actual, name) == Rational(str(getattr(expected, name)))


@pytest.mark.parametrize("rule", RULES)
def test_engines_agree(rule):
    """The circuit engine, the higher moments and the Haar engine apply the detectors separately."""
    options = {"postselect": rule, "detectors": DETECTOR_LAYOUTS[0], "transmittance": "1/2"}
    expected = rt.moments("2,1,0", "n0 + 2*n1", **options)
    assert rt.moments("2,1,0", "n0 + 2*n1", ensemble="haar 0 1 2", **options).variance == expected.variance
    problem = rt.read_problem("2,1,0", "n0 + 2*n1", **options)
    assert rt.mean_of_product(problem, problem) == expected.variance + expected.mean**2


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("observable", ["n0 + n1^2", "n0*(adag1*a2 + adag2*a1)", lambda s: Fraction(s[1], 2 - s[0])])
def test_simulator_matches_fixed_circuit(rule, observable):
    matrix = np.array([[1, 2, 2], [2, 1, -2], [2, -2, 1]]) / 3
    circuit = "unitary 0 1 2 [[1,2,2],[2,1,-2],[2,-2,1]]/3"
    options = {"postselect": rule, "detectors": DETECTOR_LAYOUTS[0], "transmittance": "3/4"}
    expected = rt.moments("2,1,0", observable, ensemble=circuit, **options).mean
    actual = evaluate_cost(rt.read_problem("2,1,0", observable, **options), np.array([matrix], complex)).value[0]
    assert actual == pytest.approx(float(expected), abs=1e-12)


def test_hong_ou_mandel_means_depend_on_detector_kind():
    options = {"ensemble": "splitter 0 1 pi/2", "detectors": ["threshold", "pnr"]}
    assert [rt.moments("1,1", x, **options).mean for x in ("n0", "n1")] == [Rational(1, 2), 1]


def test_simulate_confirms_exact_values():
    problem = rt.read_problem(
        "2,1,0", "n0 + n1^2", postselect="[0,1]==2", detectors=DETECTOR_LAYOUTS[0], transmittance="3/4"
    )
    assert rt.simulate(problem, samples=2000, seed=1).verdict == "agrees"


def test_uniform_list_equals_single_kind():
    assert rt.read_problem("1,1", "n0", detectors="click, threshold") == rt.read_problem("1,1", "n0", detectors="click")
    assert rt.read_problem("1,1", "n0", detectors=["pnr", "number resolving"]).is_ideal


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"detectors": "pnr,pnr,pnr"}, "3 values"),
        ({"detectors": ["threshold"]}, "1 value"),
        ({"detectors": "pnr,threshold", "modes": "m"}, "as a number"),
        ({"detectors": "pnr,threshold", "observable": np.eye(3)}, "add up to 1"),
        ({"detectors": "pnr,snspd"}, "snspd"),
        ({"detectors": "pnr,threshold", "observable": "X0"}, "moves photons"),
        ({"detectors": "pnr,threshold", "postselect": "[1]==2"}, "accepts no outcome"),
    ],
)
def test_rejects_invalid_detectors(options, message):
    with pytest.raises(rt.InputError, match=message):
        rt.moments("1,1", **{"observable": "n0", **options})


def test_simulator_rejects_hopping_onto_threshold_mode():
    with pytest.raises(rt.InputError, match="threshold"):
        build_cost_function(rt.read_problem("2,0", "adag0^2*a1^2 + adag1^2*a0^2", detectors="pnr,threshold"))
