"""A model value that no engine supports is rejected by name, and never gets the numbers of bosons under U(m)."""

from dataclasses import dataclass, replace
from functools import partial

import pytest

import reptheory as rt
from reptheory.engines import dispatch
from reptheory.model import problem as problem_module
from reptheory.model import statistics as statistics_module
from reptheory.representations.dual_pairs import BOSONIC_PAIR
from simulators.monte_carlo.haar_estimates import estimate_haar_moments


@dataclass(frozen=True)
class DummyValue:
    """Has the attributes of an ensemble and of a statistics, but no engine."""

    name = label = "DummyValue"
    depth = None
    parameters = rounded = ()
    dual_pair = BOSONIC_PAIR


PUBLIC_CALLS = {
    "moments": rt.moments,
    "higher_moments": lambda problem: rt.moments(problem, order=3),
    "mean_of_product": lambda problem: rt.mean_of_product(problem, problem),
    "anticoncentration": rt.anticoncentration,
    "explain": rt.explain,
    "table": rt.table,
    "simulate": lambda problem: rt.simulate(problem, samples=100),
    "spectra": lambda problem: rt.pictures.spectra(problem),
}


@pytest.fixture(params=["ensemble", "statistics"])
def add_dummy_value(request, monkeypatch):
    type_name = request.param.title()
    monkeypatch.setattr(statistics_module, "Statistics", statistics_module.Statistics | DummyValue)
    monkeypatch.setattr(problem_module, type_name, getattr(problem_module, type_name) | DummyValue)
    return lambda problem: replace(problem, **{request.param: DummyValue()})


@pytest.mark.parametrize("noise", [{}, {"transmittance": "1/2"}], ids=["ideal", "lossy"])
@pytest.mark.parametrize("name", PUBLIC_CALLS)
def test_public_call_rejects_unsupported_value_by_name(add_dummy_value, name, noise):
    problem = add_dummy_value(rt.read_problem("1,1,0", 1, **noise))
    with pytest.raises(rt.InputError, match="DummyValue"):
        PUBLIC_CALLS[name](problem)


@pytest.mark.parametrize("noise", [{}, {"transmittance": "1/2"}], ids=["ideal", "lossy"])
def test_decay_law_rejects_unsupported_value_by_name(add_dummy_value, noise):
    problem = add_dummy_value(rt.read_problem(None, 1, photons="n", modes="2n", **noise))
    with pytest.raises(rt.InputError, match="DummyValue"):
        rt.asymptotics(problem)


@pytest.mark.parametrize("add_dummy_value", ["ensemble"], indirect=True)
@pytest.mark.parametrize("name", ["circuit_picture", "haar_sampler"])
def test_call_for_one_ensemble_rejects_unsupported_ensemble_by_name(add_dummy_value, name):
    call = rt.pictures.circuit if name == "circuit_picture" else partial(estimate_haar_moments, samples=100)
    with pytest.raises(rt.InputError, match="DummyValue"):
        call(add_dummy_value(rt.read_problem("1,1,0", "n0")))


def test_rejects_unsupported_angle_distribution_by_name():
    with pytest.raises(rt.InputError, match=r"DummyValue.*`angles`"):
        rt.moments("1,0", "n0", ensemble=replace(rt.Circuit.rectangular(2, 2), angles=DummyValue()))


@pytest.mark.parametrize("create", [dispatch.create_cost_factor, dispatch.create_decay_engine])
def test_circuit_has_no_engine_for_higher_moments_or_decay_laws(create):
    with pytest.raises(rt.InputError, match="cannot be given with a circuit"):
        create(rt.read_problem("1,1", "n0", ensemble="mesh"))
