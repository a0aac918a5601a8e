"""The covering array behind the check "Combinations of options", and the reference that it is compared with."""

import random

import pytest
from flint import fmpq

import reptheory as rt
from appendix_checks.claims.code import combinations
from appendix_checks.claims.code.combinations import CONFLICTS, EXCLUSIONS, REQUIRED_ROWS, get_rows
from appendix_checks.claims.code.option_values import FACTORS, build_request
from appendix_checks.covering_array import generate_rows, is_forbidden, list_pairs
from appendix_checks.reference.fock_space import make_click, make_number
from appendix_checks.reference.integrators import HaarIntegrator
from appendix_checks.reference.optical_model import LabelledPhoton, OpticalModel
from reptheory.errors import InputError
from reptheory.exact.surd import ONE
from tests.helpers import loss_modes

DEFAULTS = {name: values[0] for name, values in FACTORS.items()}
CONFLICTING_PAIRS = [pair for pair in list_pairs(FACTORS) if is_forbidden(pair, CONFLICTS)]


def list_uncovered(partial_rows, rows):
    return [partial for partial in partial_rows if not any(partial.items() <= row.items() for row in rows)]


def test_array_covers_every_pair_but_the_conflicts():
    assert list_uncovered(list_pairs(FACTORS), get_rows()) == CONFLICTING_PAIRS
    assert list_uncovered(REQUIRED_ROWS, get_rows()) == []


def test_constraints_name_existing_values():
    assert {len(conflict) for conflict in CONFLICTS} == {2}
    assert min(map(len, EXCLUSIONS)) >= 3
    assert all(set(values) <= set(FACTORS[name]) for x in CONFLICTS + EXCLUSIONS for name, values in x.items())


@pytest.mark.parametrize("pair", CONFLICTING_PAIRS, ids=lambda pair: ",".join(map("=".join, pair.items())))
def test_library_rejects_each_conflict(pair):
    with pytest.raises(InputError):
        rt.moments(**build_request(DEFAULTS | pair)[0])


def test_no_row_has_a_constant_cost():
    assert [row for row in get_rows() if combinations.compute_expected(*row.items())["variance"] == [0]] == []


@pytest.mark.parametrize("seed", range(20))
def test_generator_covers_exactly_the_allowed_pairs(seed):
    generator = random.Random(seed)
    factors = {name: "0123"[: generator.randint(2, 4)] for name in "abcde"}
    # No constraint names a default, so each allowed pair extends to a row.
    constraints = [
        {name: [generator.choice(factors[name][1:])] for name in generator.sample("abcde", size)} for size in (2, 2, 3)
    ]
    rows, pairs = generate_rows(factors, constraints), list_pairs(factors)
    assert not any(is_forbidden(row, constraints) for row in rows)
    assert list_uncovered(pairs, rows) == [pair for pair in pairs if is_forbidden(pair, constraints)]


def test_optical_model_agrees_with_explicit_loss_modes_and_weingarten_integration():
    overlap, lossy = fmpq(3, 5), loss_modes.LossSplitter(fmpq(4, 5), fmpq(3, 5))
    photons = [loss_modes.InputPhoton(0, (1, 0), lossy), loss_modes.InputPhoton(1, (overlap, fmpq(4, 5)))]
    detectors = [lossy] + [loss_modes.LossSplitter()] * 3
    expected = loss_modes.compute_counting_moments([(1, [photons])], detectors, lambda a, b, c, d: a * (b > 0))
    model = OpticalModel(
        mixture=[(fmpq(1), {(LabelledPhoton(0, "a"), LabelledPhoton(1, "b")): ONE})],
        overlaps=dict.fromkeys([("a", "b"), ("b", "a")], ONE * overlap),
        input_amplitudes=[lossy.transmitted, 1, 1, 1],
        output_amplitudes=[lossy.transmitted, 1, 1, 1],
        threshold_modes=frozenset(),
        accepts=lambda outcome: True,
    )
    cost, haar = model.build_cost(make_number(0) * make_click(1)), HaarIntegrator()
    mean = haar.integrate(cost)
    actual = [mean, haar.integrate(cost, cost) - mean**2, *haar.compute_gradient_variances(cost)]
    assert list(map(str, actual)) == list(map(str, [expected.mean, expected.variance, expected.gradient_variance]))
