import json

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.linalg import expm

import reptheory as rt
from reptheory.engines.spectral_bounds import compute_matrix_interval, compute_polynomial_interval
from simulators.sample_statistics import SampleEstimate
from simulators.validation.agreement import Enclosure
from tests.helpers import oracle as oracle
from tests.helpers import strategies as strategies


@given(strategies.sectors, st.booleans(), st.data())
def test_spectral_bounds_contain_postselected_spectrum(sector, enumerate_outcomes, data):
    m, n = sector
    (text, matrix), (rule, accepts) = (
        data.draw(strategies.observables(m, n)),
        data.draw(strategies.postselection_rules(m, n)),
    )
    accepted_indices = [i for i, s in enumerate(oracle.list_fock_states(m, n)) if accepts(s)]
    assume(accepted_indices)
    spectrum = np.linalg.eigvalsh(matrix[np.ix_(accepted_indices, accepted_indices)])
    problem = rt.read_problem([n] + [0] * (m - 1), text, postselect=rule)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("reptheory.engines.spectral_bounds._ENUMERATION_PHOTON_CUTOFF", 24 if enumerate_outcomes else 0)
        by_terms = compute_polynomial_interval(problem.observable.polynomial, problem.rule, n)
    by_entries = compute_matrix_interval(
        rt.operator(text, modes=m, photons=n).to_fock_matrix(), problem.rule, len(accepted_indices)
    )
    for result in (by_terms, by_entries):
        assert float(result.low) - 1e-9 <= spectrum[0] and spectrum[-1] <= float(result.high) + 1e-9


@pytest.mark.parametrize(("photons", "low", "high"), [(10, 0.0016, 0.044), (1000, 3.8e-5, 2.3e-4)])
def test_dual_rail_qubit_bounds_lie_within_second_moment_bounds(photons, low, high):
    bounds = rt.moments(photons=photons, observable="Z0", postselect="dual_rail").renormalised_variance_bounds
    assert low <= bounds.low < bounds.high <= high  # the reference values are rounded outward


def test_approximation_outside_bounds_is_omitted(run_cli):
    # All photons come from one mode, so the qubit's state is Haar-random and the variance is 1/3.
    problem = ["--state", "40,0", "--modes", 80, "--observable", "Z0", "--postselect", "dual_rail"]
    for arguments in (["variance"], ["table", "--columns", "first_order_variance"]):
        data = json.loads(run_cli(*arguments, *problem, "--format", "json").stdout)
        row = data[0] if arguments[0] == "table" else data
        low, high = map(float, row["renormalised_variance_bounds"])
        assert (low <= 1 / 3 <= high <= 1, row["first_order_variance"]) == (True, None)
        assert "outside the bounds" in run_cli(*arguments, *problem).stdout
        assert "renormalised_variance_low" in run_cli(*arguments, *problem, "--format", "csv").stdout


def test_bounds_without_postselection_are_outward_rounded_variance():
    assert rt.moments("1,0", "n0").renormalised_variance_bounds.format_endpoints() == ["0.0833333", "0.0833334"]


def test_bounds_require_numeric_sizes():
    assert rt.moments(photons=2, modes="m", observable="n0").renormalised_variance_bounds is None
    with pytest.raises(rt.InputError, match="needs numbers"):
        rt.table(photons="n", observable="n0", columns="renormalised_variance_bounds")


def test_decay_law_lies_within_bounds_at_large_size():
    law = rt.asymptotics("n0 + Z1", postselect="dual_rail").renormalised_variance
    bounds = rt.moments(photons=2000, observable="n0 + Z1", postselect="dual_rail").renormalised_variance_bounds
    assert bounds.low < float(law.constant.value) / 2000 < bounds.high < 1.5 * bounds.low


def test_simulated_ratio_moments_match_finite_differences():
    from scipy.stats import unitary_group

    def compute_ratio(u):
        p = np.array([abs(oracle.compute_amplitude(u, s, (1, 1, 0))) ** 2 for s in ((1, 1, 0), (1, 0, 1), (0, 1, 1))])
        return (p[0] + p[1]) / p.sum()

    rng, values, derivatives = np.random.default_rng(0), [], []
    for u in unitary_group.rvs(3, size=4000, random_state=rng):
        g = rng.normal(size=(3, 3)) + 1j * rng.normal(size=(3, 3))
        g = (g + g.conj().T) / np.linalg.norm(g + g.conj().T)
        values.append(compute_ratio(u))
        derivatives.append(((compute_ratio(expm(1e-6j * g) @ u) - values[-1]) / 1e-6) ** 2)
    result = rt.simulate("1,1,0", "n0", postselect="unbunched", samples=40_000).enclosures
    estimates = [enclosure.estimate.value for enclosure in result.values()]
    assert estimates == pytest.approx([np.mean(values), np.var(values), np.mean(derivatives)], rel=0.1)
    assert {enclosure.verdict for enclosure in result.values()} == {"agrees"}


@pytest.mark.parametrize(
    ("value", "verdict"), [(1.5, "agrees"), (2.02, "agrees"), (2.2, "disagrees"), (0.8, "disagrees")]
)
def test_estimate_far_outside_bounds_disagrees(value, verdict):
    assert Enclosure(1, 2, SampleEstimate(value, 0.01, 0.0, 0.0), 1000).verdict == verdict
