"""Perceval's circuits as input, against Perceval's own unitaries and against sampling."""

import math
import random

import numpy as np
import pytest
import sympy

import reptheory as rt
from tests.helpers.circuits import CIRCUIT_TEXT, compute_circuit_unitary

pcvl = pytest.importorskip("perceval")
exqalibur = pytest.importorskip("exqalibur")
BS, PERM, PS, P = pcvl.BS, pcvl.PERM, pcvl.PS, pcvl.P
EXACT_ANGLES = (0, math.pi / 2, -math.pi / 3, math.pi)


def generate_perceval_circuit(
    seed, modes=4, size=7, fixed_angles=(0, math.pi / 2, -math.pi / 3, sympy.pi, 0.3, -2.1, 7)
):
    """A circuit with every kind of component, each angle free or fixed, and some of them nested."""
    rng, names = random.Random(seed), (f"p{k}" for k in range(1000))

    def generate_angle(probability):
        return P(next(names)) if rng.random() < probability else rng.choice(fixed_angles)

    def generate_component(kind, m):
        if kind == "bs":
            return rng.choice([BS.Rx, BS.Ry, BS.H])(generate_angle(0.7), *(generate_angle(0.25) for _ in range(4)))
        if kind == "nested" and m > 2:
            return build_circuit(m - 1, 2)
        if kind == "perm":
            return PERM(rng.sample(range(m), m))
        return {"barrier": pcvl.Barrier(m), "fourier": pcvl.Unitary.fourier(2)}.get(kind) or PS(generate_angle(0.7))

    def build_circuit(m, count):
        circuit = pcvl.Circuit(m)
        for kind in rng.choices(["bs", "ps", "nested", "perm", "barrier", "fourier"], [8, 2, 2, 1, 1, 1], k=count):
            component = generate_component(kind, m)
            circuit.add(rng.randrange(m - component.m + 1), component)
        return circuit

    return build_circuit(modes, size)


def assert_same_unitary(perceval_circuit, seed=0, convert_angle=lambda x: x):
    circuit, rng = rt.read_circuit(perceval_circuit), random.Random(seed)
    values = {p.name: rng.uniform(p.min or 0, p.max or 6) for p in perceval_circuit.get_parameters()}
    assert set(circuit.parameters) == set(values)
    for parameter in perceval_circuit.get_parameters():
        parameter.set_value(values[parameter.name])
    actual = compute_circuit_unitary(circuit, {name: convert_angle(x) for name, x in values.items()})
    assert abs(actual - np.array(perceval_circuit.compute_unitary())).max() < 1e-13
    return circuit


@pytest.mark.parametrize("seed", range(12))
def test_random_perceval_circuits_keep_their_unitary(seed):
    assert_same_unitary(generate_perceval_circuit(seed), seed)


@pytest.mark.parametrize("convention", [BS.Rx, BS.Ry, BS.H])
def test_each_beam_splitter_convention_keeps_its_unitary(convention):
    converted = assert_same_unitary(convention(*map(P, "tabcd")))
    assert [x.turns for x in converted.components if isinstance(x, rt.Splitter)] == [2]
    assert not converted.rounded


@pytest.mark.parametrize("shape", ["rectangle", "triangle"])
def test_generic_interferometer_keeps_its_unitary(shape):
    def build_cell(k):
        return BS() // PS(P(f"a{k}")) // BS() // PS(P(f"b{k}"))

    mesh = pcvl.GenericInterferometer(4, build_cell, shape, phase_shifter_fun_gen=lambda k: PS(P(f"c{k}")))
    assert not assert_same_unitary(mesh).rounded


def test_parameter_ranges_and_expressions_keep_unitary():
    one_turn = assert_same_unitary(BS.H(P("t", min_v=math.pi, max_v=3 * math.pi)), convert_angle=lambda t: t - math.pi)
    assert [x.turns for x in one_turn.components if isinstance(x, rt.Splitter)] == [1]
    assert not assert_same_unitary(pcvl.Circuit(2) // BS.Ry(0.3 - P("t")), convert_angle=lambda t: 0.3 - t).rounded
    bounded = pcvl.Circuit(2) // BS(1 - P("t", min_v=0, max_v=2 * math.pi))
    assert_same_unitary(bounded, convert_angle=lambda t: 2 * math.pi - t)
    assert rt.read_circuit(PS(P("a"), max_error=0.1)) == rt.Circuit(1, [rt.Phase(0, "a")])


def test_inverted_circuit_keeps_its_unitary():
    circuit = pcvl.Circuit(3) // BS.Ry(P("t"), 0.2) // (1, PERM([1, 0])) // (1, BS.H(0.7))
    circuit.inverse(v=True)
    assert_same_unitary(circuit, convert_angle=lambda t: -t)


def test_parameter_with_value_is_fixed_and_noted():
    circuit = pcvl.Circuit(2) // BS(P("t")) // PS(2 * P("a")) // BS(P("u"))
    circuit.param("t").set_value(BS.r_to_theta(1 / 3))
    circuit.param("a").set_value(math.pi / 4)
    problem = rt.read_problem("1", "n0", ensemble=circuit)
    assert (problem.modes, problem.circuit.parameters, problem.circuit.rounded) == (2, ("u",), ())
    assert "fixed: t, a" in problem.notes[0]
    assert "the reflectivity 1/3, the angle pi/2" in problem.notes[1]


class CustomSplitter(BS):
    def _compute_unitary(self, assign=None, use_symbolic=False):
        return pcvl.Matrix.eye(2)


@pytest.mark.parametrize(
    ("build_circuit", "message"),
    [
        (lambda t: BS(t / 2), "Expression"),
        (lambda t: PS(t + P("u")), "Expression"),
        (lambda t: BS(BS.r_to_theta(t)), "Expression"),
        (lambda t: BS(P("t", min_v=-math.pi, max_v=math.pi)), "'t' runs from 0 to 3.142"),
        (lambda t: PS(P("t", max_v=1)), "full period"),
        (lambda t: PS(-P("t", min_v=0)), "full period"),
        (lambda t: PS(1, max_error=0.1), "max_error"),
        (lambda t: PS(1, max_error=t), "max_error"),
        (lambda t: PS(sympy.Symbol("x")), "not a real number"),
        (lambda t: BS() // pcvl.HWP(0.1), "HWP.*polarisation"),
        (lambda t: pcvl.PBS(), "PBS.*polarisation"),
        (lambda t: pcvl.LC(0.1), "LC"),
        (lambda t: pcvl.TD(1), "TD"),
        (lambda t: CustomSplitter(), "CustomSplitter.*not modelled"),
        (lambda t: pcvl.Processor("SLOS", 2), "must be the state too"),
        (
            lambda t: pcvl.Unitary(np.array([[0.70710678, 0.70710678], [0.70710678, -0.70710678]])),
            "exceeds rounding error",
        ),
    ],
)
def test_rejects_unsupported_components_by_name(build_circuit, message):
    with pytest.raises(rt.InputError, match=message):
        rt.read_problem("1", "n0", ensemble=build_circuit(P("t")))


def test_processor_circuit_is_used_only_as_explicit_ensemble():
    processor = pcvl.Processor("SLOS", 3)
    processor.add([2, 0], BS.H(0.4))
    processor.add(1, PS(1.0) // PS(2.0))
    processor.with_input(pcvl.BasicState([1, 1, 0]))
    assert rt.read_problem(processor, "n0", ensemble="haar").ensemble == rt.Haar()
    assert "replaced by the given ensemble" in rt.read_problem(processor, "n0", ensemble="mesh").notes[0]
    problem = rt.read_problem(processor, "n0", ensemble=processor)
    assert "used as it is" in problem.notes[0]
    assert np.allclose(
        compute_circuit_unitary(problem.circuit), processor.linear_circuit().compute_unitary(), atol=1e-14
    )


def test_floats_with_exact_meaning_are_not_rounded():
    for k in range(-30, 31):
        assert not rt.read_circuit(PS(k * math.pi / 12) // PS(sympy.pi * k / 12)).rounded
    for p, q in [(1, 3), (1, 2), (2, 7), (99, 100), (999, 1000), (1, 1000), (0, 1), (1, 1)]:
        [converted] = rt.read_circuit(BS(BS.r_to_theta(p / q))).components
        assert (
            converted
            == rt.fixed_splitter((0, 1), reflectivity=f"{p}/{q}")
            == rt.fixed_splitter((0, 1), reflectivity=p / q)
        )
    for modes in (2, 3, 4, 6, 8):
        assert not assert_same_unitary(pcvl.Unitary.fourier(modes)).rounded


@pytest.mark.parametrize("modes", [1, 2, 5])
def test_float_unitary_is_rounded_and_labelled(modes):
    matrix = rt.haar_unitaries(np.random.default_rng(modes), 1, modes=modes)[0]
    for argument in (matrix, np.kron(np.diag([1, -1]), matrix)):  # the second has eigenvalues on both sides
        circuit = rt.read_circuit(pcvl.Unitary(argument))
        assert abs(compute_circuit_unitary(circuit) - argument).max() < 1e-15
        assert circuit.rounded
        assert rt.Circuit(circuit.modes, circuit.components).rounded == circuit.rounded


def test_reflectivity_without_exact_root_is_rounded():
    for argument, value in ((0.123456789123, 0.123456789123), ("1/sqrt(2)", 0.5**0.5)):
        splitter = rt.fixed_splitter((0, 1), reflectivity=argument)
        assert splitter.rounded
        assert np.allclose(
            compute_circuit_unitary(splitter), BS(BS.r_to_theta(value)).compute_unitary(), rtol=0, atol=1e-15
        )


def test_circuit_text_matches_perceval_unitary():
    perceval_circuit = (
        pcvl.Circuit(4) // BS(9.0) // (1, PS(math.pi / 4)) // (2, PS(0.4)) // (1, BS(BS.r_to_theta(1 / 3)))
    )
    perceval_circuit = perceval_circuit // (2, BS(2 * math.pi / 3)) // BS.H() // PERM([1, 2, 0])
    assert np.allclose(
        compute_circuit_unitary(CIRCUIT_TEXT, {"θ": 9.0, "phi_1": 0.4}), perceval_circuit.compute_unitary(), atol=1e-14
    )


def test_list_combines_perceval_components_blocks_and_text():
    combined = rt.read_circuit([PS(0.3), rt.HaarBlock((0, 2)), "phase 1 a"])
    assert (combined.modes, combined.parameters, len(combined.rounded)) == (3, ("a",), 1)


@pytest.mark.parametrize("seed", range(3))
def test_random_perceval_circuits_agree_with_sampling(seed):
    circuit = generate_perceval_circuit(seed, 3, 6, EXACT_ANGLES)
    result = rt.simulate("1,1,0", ["n0*n1", "X0 + n2"][seed % 2], ensemble=circuit, samples=8000, seed=seed)
    assert result.verdict == "agrees"
    assert set(result.gradient_variances) == {p.name for p in circuit.get_parameters()}
    assert any(c.exact for c in result.gradient_variances.values())


def test_moments_match_sampling_in_perceval():
    circuit = pcvl.Circuit(3) // pcvl.BS.H(pcvl.P("a")) // (1, pcvl.BS.Ry(pcvl.P("b"), phi_tr=pcvl.P("c"), phi_bl=0.3))
    circuit = circuit // pcvl.BS(pcvl.BS.r_to_theta(1 / 3)) // (1, pcvl.BS.H(2.0))
    exact = rt.moments("1,1,0", "|1,1,0><1,1,0|", ensemble=circuit)
    parameters = circuit.get_parameters()

    def compute_cost(angles):
        for parameter, angle in zip(parameters, angles, strict=True):
            parameter.set_value(angle)
        return abs(exqalibur.permanent_cx(np.array(circuit.compute_unitary())[:2, :2].copy())) ** 2

    points = np.random.default_rng(0).random((250, 3)) * [p.max for p in parameters]
    costs = np.array([compute_cost(x) for x in points])
    samples = {"mean": (costs, exact.mean), "variance": ((costs - costs.mean()) ** 2, exact.variance)}
    for parameter, step in zip(parameters, 1e-6 * np.eye(3), strict=True):
        derivatives = (np.array([compute_cost(x + step) for x in points]) - costs) / 1e-6
        samples[parameter.name] = (derivatives - derivatives.mean()) ** 2, exact.gradient_variances[parameter.name]
    for name, (values, value) in samples.items():
        assert abs(values.mean() - value) < 4 * values.std() / len(values) ** 0.5 < 0.8 * value, name


def test_rounded_circuit_is_labelled_and_keeps_zero_gradients():
    cancelling_pair = pcvl.BS(0.3) // pcvl.BS(-0.3)  # Perceval wraps the second angle, so they cancel only to rounding
    circuit = pcvl.Circuit(2) // cancelling_pair // pcvl.PS(pcvl.P("dead")) // pcvl.BS(pcvl.P("t"))
    result = rt.simulate("1,0", "n0", ensemble=circuit, samples=4000)
    assert (result.verdict, result.gradient_variances["dead"].reason) == ("agrees", "zero to rounding")
    assert result.data()["status"] == "approximate"
    assert "approximate" in result.render("text")
