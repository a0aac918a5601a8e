"""Perceval's sources, noise models, detectors and processors as input."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import unitary_group

import reptheory as rt
from reptheory.model.sector import Sector
from tests.helpers.problems import build_problem

pcvl = pytest.importorskip("perceval")
B = pcvl.BasicState


def build_processor(state=(1, 0, 1), noise=None, detectors=(), min_detected_photons=None):
    processor = pcvl.Processor("SLOS", len(state), noise=noise)
    for mode, detector in enumerate(detectors):
        processor.add(mode, detector)
    if min_detected_photons is not None:
        processor.min_detected_photons_filter(min_detected_photons)
    processor.with_input(B(list(state)))
    return processor


def test_default_noise_model_gives_the_ideal_problem():
    assert build_problem(noise=pcvl.NoiseModel()) == build_problem()


def test_density_matrix_across_sectors_has_the_blocks_of_a_mixture():
    expected = rt.mixture({"1,0": "1/2", "1,1": "1/2"})
    assert rt.read_state(pcvl.DensityMatrix.from_svd(B([1, 0]) + B([1, 1]))).blocks == expected.blocks


@given(st.fractions(0, 1, max_denominator=20), st.fractions(0, Fraction(1, 2), max_denominator=20))
def test_two_photon_probability_matches_perceval(brightness, g2):
    if not brightness:
        return
    emitted = pcvl.Source(float(brightness), float(g2)).probability_distribution()
    expected = sum(p for vector, p in emitted.items() if max(vector.n) == 2)
    source = build_problem("1,0", brightness=brightness, g2=g2).source
    assert complex(source.two_photon_probability) == pytest.approx(expected, abs=1e-7)
    [formula] = build_problem("1,0", brightness="B", g2="g").source.placeholder_definitions.values()
    assert float(formula.subs({"B": brightness, "g": g2})) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": pcvl.NoiseModel(phase_error=0.1), "ensemble": "modes 4; phase 0 pi"}, "phase_error"),
        ({"noise": pcvl.NoiseModel(phase_imprecision=0.1), "ensemble": "mesh"}, "phase_imprecision"),
        ({"noise": pcvl.NoiseModel(g2=0.1), "g2": 0.2}, "one place"),
        ({"state": B("|{0},{1}>"), "indistinguishability": 0.5}, "Give one of them"),
        ({"state": B("|{_:0},{_:1}>")}, "AnnotatedFockState"),
        ({"state": pcvl.SVDistribution({B("|{0},{1}>"): 0.5, B([1, 1]): 0.5})}, "different tags"),
        ({"state": pcvl.SVDistribution({B([1, 1]): 0.5})}, "add up to 1"),
    ],
)
def test_rejects_invalid_noise_and_states(options, message):
    with pytest.raises(rt.InputError, match=message):
        rt.moments(build_problem(**options))


def test_perceval_objects_equal_corresponding_options():
    values = {"brightness": 0.9, "g2": 0.02, "indistinguishability": 0.95, "transmittance": 0.7}
    assert build_problem(noise=pcvl.NoiseModel(**values, g2_distinguishable=False)) == build_problem(
        **values, g2_distinguishable=False
    )
    assert build_problem(B("|{0},0,{1},{0}>")) == build_problem("1,0,1,1", overlaps="[[1,0,1],[0,1,0],[1,0,1]]")
    assert build_problem(pcvl.SVDistribution(B("|{1},{0}>"))) == build_problem("1,1", overlaps=np.eye(2))
    assert build_problem(B("|{3},{3}>")) == build_problem("1,1")
    lossy = pcvl.Source(losses=0.25).generate_distribution(B([1, 0]))
    assert build_problem(lossy) == build_problem("3/4|1,0><1,0| + 1/4|0,0><0,0|")
    detectors = [pcvl.Detector(wire_efficiency=0.5)]
    assert build_problem(build_processor(detectors=detectors, min_detected_photons=0)) == build_problem(
        "1,0,1", efficiencies="0.5,1,1"
    )


@pytest.mark.parametrize("min_detected_photons", [None, 0, 1, 2])
def test_processor_rule_accepts_same_outcomes_as_perceval(min_detected_photons):
    processor = pcvl.Processor("SLOS", pcvl.Unitary(unitary_group.rvs(4, random_state=1)))
    processor.add_herald(1, 1).set_postselection(pcvl.PostSelect("[0,2]<2"))
    for mode in range(4):
        processor.add(mode, pcvl.Detector.threshold())
    processor.with_input(B([1, 1, 0]))
    if min_detected_photons is not None:
        processor.noise = pcvl.NoiseModel(transmittance=0.5)
        processor.min_detected_photons_filter(min_detected_photons)
    problem = build_problem(processor, ensemble="haar")
    assert problem == build_problem(processor.experiment, noise=processor.noise, ensemble="haar")
    assert problem.state == rt.read_state("1,1,1,0")
    outcomes = [s for n in range(4) for s in Sector(modes=4, photons=n) if max(s) < 2]
    assert {(s[0], *s[2:]) for s in outcomes if problem.rule.accepts(s)} == set(
        map(tuple, processor.probs()["results"])
    )


def build_noisy_processor_with_superposition():
    processor = build_processor(noise=pcvl.NoiseModel(transmittance=0.5))
    processor.with_input(B([1, 0, 1]) + B([1, 1, 0]))
    return processor


@pytest.mark.parametrize(
    ("make_processor", "message"),
    [
        (lambda: build_processor().add(0, pcvl.LC(0.1)), "LC"),
        (lambda: build_processor().add(0, pcvl.TD(1)), "TD"),
        (lambda: build_processor().add(0, pcvl.WP(0.1, 0.2)), "polarisation"),
        (lambda: build_processor(detectors=[pcvl.Detector.ppnr(3)]), "pseudo-number-resolving Detector"),
        (lambda: build_processor(detectors=[pcvl.BSLayeredPPNR(1)]), "BSLayeredPPNR"),
        (lambda: pcvl.Experiment(2), "no input state"),
        (build_noisy_processor_with_superposition, "applies no noise"),
    ],
)
def test_rejects_unsupported_processor_features(make_processor, message):
    with pytest.raises(rt.InputError, match=message):
        build_problem(make_processor())


def test_reports_note_replaced_processor_circuit():
    for report in (rt.moments, rt.table, rt.explain):
        for output_format in ("text", "json"):
            assert "replaced by a Haar-random" in " ".join(
                report(build_processor(), "n0").render(output_format).split()
            )


def test_postselect_observable_covers_every_photon_number_under_loss():
    lossy = {"state": "1,1,0", "transmittance": "2/3"}
    expected = rt.moments(**lossy, observable="click(0)").variance
    assert rt.moments(**lossy, observable=pcvl.PostSelect("[0]>0")).variance == expected
