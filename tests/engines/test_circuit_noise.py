"""Loss between components, distinguishable photons and g2 in circuits."""

import random

import numpy as np
import pytest
import sympy

import reptheory as rt
import simulators

BALANCED = "splitter 0 1 pi/2"
COMPLEX_OVERLAPS = "[[1,i/2,1/3],[-i/2,1,1/4],[1/3,1/4,1]]"
LOSSY_CIRCUIT = (
    "splitter 0 1 a; loss 1 transmittance 1/2; splitter 1 2 b; phase 1 p; rotation 0 1 c; loss 0 transmittance 2/3"
)


@pytest.mark.parametrize(
    ("state", "observable", "options", "expected"),
    [
        ("1,1", "n0*n1", {"ensemble": BALANCED, "indistinguishability": "0.9"}, "1/20"),
        ("1,1", "n0*n1", {"ensemble": BALANCED, "indistinguishability": "V"}, "(1 - V)/2"),
        ("1,0", "n0", {"ensemble": f"{BALANCED}; loss 0 transmittance 1/4; {BALANCED}"}, "1/16"),
        ("1,0", "n0", {"ensemble": f"{BALANCED}; loss 0 transmittance 50%; {BALANCED}"}, "(1 - sqrt(1/2))**2/4"),
    ],
)
def test_fixed_circuit_has_derived_mean(state, observable, options, expected):
    result = rt.moments(state, observable, **options)
    assert sympy.expand(sympy.sympify(str(result.mean)) - sympy.sympify(expected)) == 0
    assert result.variance == 0


@pytest.mark.parametrize(
    ("state", "observable", "options"),
    [
        ("2,1", "click(0)*n1", {"indistinguishability": "1/4", "brightness": "2/3"}),
        ("2,1", "n0^2*n1", {"overlaps": COMPLEX_OVERLAPS}),
        ("1,0,1,0", "X0*Y1 + Z0", {"indistinguishability": "1/2", "postselect": "dual_rail"}),
        ("1,0,1,0", "X0", {"g2": "8/25", "transmittance": "1/2", "postselect": "dual_rail"}),
        ("1,1,0", "adag0*a2 + adag2*a0 + n1", {"indistinguishability": "1/4"}),
        ("1,1,0", "n0", {"overlaps": "[[1,1/2],[1/2,1]]", "efficiencies": "1/2,1,1/3", "postselect": "unbunched"}),
    ],
)
def test_haar_block_matches_haar_engine(state, observable, options):
    block = rt.HaarBlock(range(state.count(",") + 1))
    actual, expected = (rt.moments(state, observable, ensemble=x, **options) for x in (block, "haar"))
    for name in ("mean", "variance", "shot_variance"):
        assert sympy.expand(getattr(actual, name) - getattr(expected, name)) == 0


@pytest.mark.parametrize("statistics", ["boson", "fermion"])
@pytest.mark.parametrize(("observable", "postselect"), [("n0 + 2*n1", "unbunched"), ("|1,0,0><1,0,0|", "total==1")])
def test_loss_on_every_mode_equals_uniform_loss(statistics, observable, postselect):
    layers = ["splitter 0 1 a; phase 0 p", "splitter 1 2 b; splitter 0 1 c"]
    losses = [rt.fixed_loss(mode, "2/3") for mode in range(3)]
    options = {"statistics": statistics, "postselect": postselect}
    actual = rt.moments("1,0,1", observable, ensemble=[layers[0], *losses, layers[1]], **options)
    expected = rt.moments("1,0,1", observable, ensemble=layers, transmittance="2/3", **options)
    assert (actual.mean, actual.variance) == (expected.mean, expected.variance)
    assert dict(actual.gradient_variances) == dict(expected.gradient_variances)


@pytest.mark.parametrize(
    ("state", "observable", "options"),
    [
        ("1,1,1", "n0*n1 + n2", {"overlaps": COMPLEX_OVERLAPS}),
        ("1,0,1", "n0*n1", {"g2": "8/25", "indistinguishability": "1/4", "angles": "normal(1,1/2)"}),
        ("|1,0,1> + |0,1,1>", "adag0*a2 + adag2*a0", {"postselect": "total>=1"}),
        ("1,0,1", "adag0*a2 + adag2*a0 + n1", {"statistics": "fermion"}),
    ],
)
def test_simulation_agrees_with_lossy_circuit(state, observable, options):
    simulation = simulators.simulate(state, observable, ensemble=LOSSY_CIRCUIT, samples=4000, **options)
    assert simulation.no_exact_reason is None
    assert {x.verdict for x in (*simulation.comparisons.values(), *simulation.gradient_variances.values())} == {
        "agrees"
    }


def compute_perceval_mean(processor, observable):
    result = processor.probs(precision=0)
    return result["global_perf"] * sum(p * observable(list(state)) for state, p in result["results"].items())


@pytest.mark.parametrize("seed", range(3))
def test_random_noisy_circuit_matches_perceval(seed):
    pcvl = pytest.importorskip("perceval")

    def build_processor(phase):
        rng = random.Random(seed)
        noise = pcvl.NoiseModel(brightness=0.8, indistinguishability=0.81, g2=0.225 * (seed % 2), transmittance=0.9)
        processor = pcvl.Processor("SLOS", 3, noise=noise)
        for index, mode in enumerate([0, 1, 0, 1]):
            processor.add(mode, rng.choice([pcvl.BS.Rx, pcvl.BS.H, pcvl.BS.Ry])(rng.uniform(0.5, 2.5)))
            processor.add(1, pcvl.PS(phase if index == 1 else rng.uniform(0, 6)))
            if index in (0, 2):
                processor.add(rng.randrange(3), pcvl.LC(rng.choice([0.1, rng.random()])))
        processor.min_detected_photons_filter(0)
        processor.with_input(pcvl.BasicState([1, 0, 1]))
        return processor

    # The cost has degree 2 in the phase, so five points integrate its square exactly.
    angles = np.arange(5) * 2 * np.pi / 5
    costs = np.array([compute_perceval_mean(build_processor(x), lambda s: s[0] * s[1] + s[2]) for x in angles.tolist()])
    derivatives = np.fft.ifft(np.fft.fft(costs) * 1j * np.fft.fftfreq(5, 1 / 5)).real
    processor = build_processor(pcvl.P("phi"))
    result = rt.moments(processor, "n0*n1 + n2", ensemble=processor)
    actual = [float(x) for x in (result.mean, result.variance, result.gradient_variances["phi"])]
    assert actual == pytest.approx([costs.mean(), costs.var(), derivatives.var()], rel=1e-6)


def test_noisy_catalog_cnot_matches_perceval():
    pcvl = pytest.importorskip("perceval")
    noise = pcvl.NoiseModel(indistinguishability=0.9, g2=0.02, transmittance=0.6)
    processor = pcvl.Processor("SLOS", 4, noise=noise).add(0, pcvl.catalog["postprocessed cnot"].build_experiment())
    processor.min_detected_photons_filter(2)
    processor.with_input(pcvl.BasicState([0, 1, 1, 0]))
    result = rt.moments(processor, "n1*n3", ensemble=processor)
    assert float(result.mean) == pytest.approx(compute_perceval_mean(processor, lambda s: s[1] * s[3]), rel=1e-9)
    assert float(result.acceptance) == pytest.approx(compute_perceval_mean(processor, lambda s: 1), rel=1e-9)


@pytest.mark.parametrize(
    "text", ["loss 0 1/4", "loss 0 transmittance 2", "loss 0 transmittance eta", "loss 0 transmittance i"]
)
def test_invalid_loss_is_rejected(text):
    with pytest.raises(rt.InputError, match="Line 1"):
        rt.read_circuit(text)


def test_unsupported_combinations_are_rejected():
    with pytest.raises(rt.InputError, match="moves photons"):
        rt.moments("1,1", "adag0^2*a1^2 + adag1^2*a0^2", ensemble="mesh", indistinguishability="1/2").mean  # noqa: B018
    with pytest.raises(rt.InputError, match="loss in the circuit"):
        rt.moments("thermal(1),0,0", "n0", ensemble=LOSSY_CIRCUIT, postselect="total<=2").mean  # noqa: B018
    with pytest.raises(rt.TooLargeError):
        rt.moments("|1,0>^5", "Z0", postselect="dual_rail", ensemble="mesh", indistinguishability="1/2").variance  # noqa: B018


def test_shared_angle_with_loss_and_distinguishable_photons():
    """The two splitters add up to the angle 2t, and the losses scale the coincidences by 1/4."""
    options = {"indistinguishability": "1/4", "observable": "n0*n1"}
    losses = "loss 0 transmittance 1/2; loss 1 transmittance 1/2"
    actual = rt.moments("1,1", ensemble=f"splitter 0 1 t; {losses}; splitter 0 1 t", **options)
    expected = rt.moments("1,1", ensemble="splitter 0 1 t turns 2", **options)
    assert (4 * actual.mean, 16 * actual.variance) == (expected.mean, expected.variance)
    assert 4 * actual.gradient_variances["t"] == expected.gradient_variances["t"]
