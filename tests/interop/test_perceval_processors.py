"""Ports, detectors, phase noise and the choice of ensemble for Perceval's processors, against Perceval's simulation."""

import math
import random

import pytest
from sympy import Rational

import reptheory as rt

pcvl = pytest.importorskip("perceval")


def build_ported_processor(qubits=(0, 0), herald=0):
    processor = pcvl.Processor("SLOS", 6)
    processor.add_herald(0, herald).add_herald(5, 0)
    for mode in (1, 3):
        processor.add_port(mode, pcvl.Port(pcvl.Encoding.DUAL_RAIL, f"q{mode}"))
    processor.with_input(pcvl.LogicalState(list(qubits)))
    return processor


def build_processor(*components, state=(1, 1), detectors=(), **noise):
    processor = pcvl.Processor("SLOS", len(state), noise=pcvl.NoiseModel(**noise))
    for component in components:
        processor.add(0, component)
    for mode, detector in enumerate(detectors):
        if detector is not None:
            processor.add(mode, detector)
    processor.with_input(pcvl.BasicState(list(state)))
    return processor


def compute_mean(processor, observable, **options):
    return rt.moments(processor, observable, ensemble=processor, **options).mean


def simulate_mean(processor, value):
    result = processor.probs(precision=0)
    return result["global_perf"] * sum(p * value(outcome) for outcome, p in result["results"].items())


@pytest.mark.parametrize("qubits", [(0, 0), (0, 1), (1, 0)])
@pytest.mark.parametrize("rule", [None, "dual_rail"])
def test_paulis_act_on_ports(qubits, rule):
    processor = build_ported_processor(qubits)
    assert [compute_mean(processor, f"Z{k}", postselect=rule) for k in (0, 1)] == [(-1) ** bit for bit in qubits]


def test_dual_rail_rule_and_further_observables_use_ports():
    processor = build_ported_processor(herald=1)
    actual = rt.moments(processor, "X0*Z1", postselect="dual_rail")
    rule = "[1,2]==1 & [3,4]==1 & [0]==1 & [5]==0"
    expected = rt.moments("1,1,0,1,0,0", "(adag1*a2 + adag2*a1)*(n3 - n4)", postselect=rule)
    assert (actual.variance, actual.acceptance) == (expected.variance, expected.acceptance)
    assert actual.covariance("X0*Z1") == expected.variance
    assert "[1,2], [3,4]" in " ".join(actual.problem.notes)


def test_catalog_cnot_matches_perceval():
    processor = pcvl.catalog["postprocessed cnot"].build_processor()
    processor.with_input(pcvl.LogicalState([1, 0]))
    expected = simulate_mean(processor, lambda s: s[2] - s[3])
    assert float(compute_mean(processor, "Z1", postselect="dual_rail")) == pytest.approx(expected)
    assert expected == pytest.approx(-1 / 9)


def test_rejects_qubits_that_ports_do_not_define():
    with pytest.raises(rt.InputError, match="Z2 names the dual-rail qubit 2"):
        rt.moments(build_ported_processor(), "Z2")
    with pytest.raises(rt.InputError, match="port of 3 modes"):
        rt.moments(build_ported_processor(), "n1", postselect="rails:3")
    heralded = pcvl.Processor("SLOS", 4).add_herald(0, 1)
    heralded.with_input(pcvl.BasicState([0, 1, 0]))
    qudit = pcvl.Processor("SLOS", 4).add_port(0, pcvl.Port(pcvl.Encoding.QUDIT2, "q"))
    qudit.with_input(pcvl.LogicalState([0, 1]))
    for processor in (heralded, qudit):
        for options in ({"observable": "Z0"}, {"observable": "n0", "postselect": "dual_rail"}):
            with pytest.raises(rt.InputError, match="add_port"):
                rt.moments(processor, **options)


@pytest.mark.parametrize("command", [rt.moments, rt.table, rt.explain])
def test_components_need_an_explicit_ensemble(command):
    processor = build_processor(pcvl.BS())
    with pytest.raises(rt.InputError, match=r"ensemble=processor.*ensemble='haar'"):
        command(processor, "n0*n1")
    assert "1/3" in command(processor, "n0*n1", ensemble="haar").render("text")
    assert "used as it is" in " ".join(command(processor, "n0*n1", ensemble=processor).render("text").split())


@pytest.mark.parametrize("name", ["phase_error", "phase_imprecision"])
def test_phase_noise_has_no_effect_under_haar(name):
    assert rt.moments("1,0,1,0", "n0", noise=pcvl.NoiseModel(**{name: 1e-3})).variance == Rational(1, 20)
    processor = build_processor(pcvl.PS(1), state=(1, 0, 1, 0), **{name: 1e-3})
    assert rt.moments(processor, "n0", ensemble="haar").variance == Rational(1, 20)


def test_phase_error_has_no_effect_on_free_phases():
    processor = build_processor(pcvl.BS.H(), pcvl.PS(pcvl.P("phi")), pcvl.BS.H(), state=(1, 0), phase_error=0.3)
    assert rt.moments(processor, "n0", ensemble=processor).variance == Rational(1, 8)  # that of cos(phi/2)^2
    noisy = rt.read_problem("1,1", "n0", ensemble="mesh", noise=processor.noise)
    assert noisy == rt.read_problem("1,1", "n0", ensemble="mesh")


@pytest.mark.parametrize(
    ("name", "angle"),
    [("phase_error", 0), ("phase_error", math.pi), ("phase_imprecision", 1), ("phase_imprecision", None)],
)
def test_rejects_phase_noise_with_an_effect(name, angle):
    circuit = pcvl.BS() // pcvl.PS(pcvl.P("phi") if angle is None else angle) // pcvl.BS()
    processor = build_processor(circuit, **{name: 0.3})
    with pytest.raises(rt.InputError, match=name):
        compute_mean(processor, "n0")
    for ensemble in (circuit, [circuit], rt.read_circuit(circuit)):
        with pytest.raises(rt.InputError, match=name):
            rt.moments("1,1", "n0", ensemble=ensemble, noise=processor.noise)


def test_threshold_detector_on_one_mode():
    processor = build_processor(pcvl.BS(), detectors=[pcvl.Detector.threshold()])
    assert [compute_mean(processor, x) for x in ("n0", "n1")] == [Rational(1, 2), 1]


@pytest.mark.parametrize("seed", range(12))
def test_detectors_heralds_and_filters_match_perceval(seed):
    rng = random.Random(seed)
    processor = pcvl.Processor("SLOS", 3, noise=pcvl.NoiseModel(transmittance=rng.choice([1, 0.5])))
    processor.add(0, pcvl.BS(pcvl.BS.r_to_theta(1 / 3))).add(1, pcvl.BS()).add(0, pcvl.BS.H())
    has_herald = seed % 2
    if has_herald:
        processor.add_herald(2, 1)
    detectors = [pcvl.Detector.threshold(), pcvl.Detector.ppnr(None, 3, 0.5), pcvl.Detector.ppnr(3, 1)]
    for mode, detector in enumerate(rng.sample(detectors, 3)):
        processor.add(mode, detector)
    processor.min_detected_photons_filter(rng.randrange(3))
    processor.with_input(pcvl.BasicState([1, 1] if has_herald else [1, 1, 1]))
    expected = simulate_mean(processor, lambda s: 1 + s[0] ** 2 + 3 * s[1])
    assert float(compute_mean(processor, "1 + n0^2 + 3*n1")) == pytest.approx(expected, abs=1e-12)


def test_max_detections_that_is_never_reached_is_pnr():
    processor = build_processor(detectors=[pcvl.Detector(max_detections=5)] * 2)
    assert rt.read_problem(processor, "n0") == rt.read_problem("1,1", "n0")


def test_rejects_detectors_that_can_miscount():
    class DarkCountDetector(pcvl.Detector):
        def detect(self, theoretical_photons):
            return pcvl.BasicState([theoretical_photons + 1])

    for detector, options, message in [
        (pcvl.Detector(max_detections=3), {"g2": 0.1}, "miscount 4 photons"),
        (pcvl.Detector.ppnr(5), {}, "miscount 2 photons"),
        (DarkCountDetector(), {}, "own detect method"),
    ]:
        with pytest.raises(rt.InputError, match=message):
            rt.moments(build_processor(detectors=[detector], **options), "n0")


def test_serialized_objects_name_the_loader(tmp_path):
    from perceval.serialization import deserialize_file, serialize, serialize_to_file

    path, text_path = tmp_path / "circuit.json", tmp_path / "circuit.txt"
    serialize_to_file(pcvl.BS(), str(path))
    text_path.write_text(serialize(pcvl.BS()))
    for options in (
        {"state": serialize(pcvl.BasicState([1, 1]))},
        {"ensemble": path},
        {"ensemble": str(text_path)},
        {"ensemble": serialize(pcvl.BS())},
        {"postselect": serialize(pcvl.PostSelect("[0]==1"))},
    ):
        with pytest.raises(rt.InputError, match="deserialize"):
            rt.moments(**{"state": "1,1", "observable": "n0", **options})
    assert rt.moments("1,1", "n0*n1", ensemble=deserialize_file(str(path))).mean == 0
