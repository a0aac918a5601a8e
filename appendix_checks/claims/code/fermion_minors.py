"""Code checks: rotations, and the circuits, the higher moments and the sampled amplitudes of fermions."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import permutations, product
from types import SimpleNamespace
from typing import cast

import numpy as np
import sympy
from flint import fmpq, fmpq_mpoly, fmpz_mat

from appendix_checks.claims.code.circuit_moments import (
    FIXED_UNITARY,
    CircuitCase,
    apply_fixed_unitary,
    compare_circuit_moments,
)
from appendix_checks.claims.code.comparison import (
    MomentsRequest,
    check_equal,
    format_request,
    get_cached_reference,
    make_code_check,
    mutate_argument,
)
from appendix_checks.implementation import Implementation
from appendix_checks.mutants import wrap_result
from appendix_checks.outcomes import CheckOutcome, check_condition
from appendix_checks.reference import weingarten
from appendix_checks.reference.angle_integration import CircuitState
from reptheory.exact.surd import IMAGINARY, ONE, Surd
from reptheory.inputs.problem_input import read_problem
from reptheory.model.circuits import Circuit, Fixed, HaarBlock, Permutation, Phase, Rotation, Splitter
from reptheory.model.fock_matrix import FockMatrix
from reptheory.model.postselection_rules import PostselectionRule
from reptheory.model.sector import Sector
from reptheory.model.statistics import FERMIONS
from reptheory.results.higher_order_moments import HigherMoments
from simulators.monte_carlo.determinants import Determinants

type OccupiedModes = tuple[int, ...]
type _Entries = dict[tuple[OccupiedModes, OccupiedModes], Surd]

# One problem of two fermions, as text and as entries that are derived by hand. The hop from mode 2 to mode 0 takes the
# sign -1 if mode 1 is occupied.
_REQUEST: MomentsRequest = {
    "state": "|1,1,0,0> + 2|0,1,1,0>",
    "observable": "adag0*a2 + adag2*a0 + 3*n1*n3",
    "statistics": "fermion",
}
_KET: dict[OccupiedModes, int] = {(0, 1): 1, (1, 2): 2}
_HOPS: dict[tuple[OccupiedModes, OccupiedModes], int] = {((0, 1), (1, 2)): -1, ((0, 3), (2, 3)): 1}
_ENTRIES = _HOPS | {(t, s): x for (s, t), x in _HOPS.items()} | {((1, 3), (1, 3)): 3}
_CIRCUIT = Circuit(
    4,
    (
        Rotation((3, 1), "a"),
        Splitter((0, 2), "b"),
        Fixed((0, 3), FIXED_UNITARY),
        Permutation((0, 1, 2), (1, 2, 0)),
        Phase(1, "c"),
        Rotation((1, 2), "d"),
    ),
    "circuit with rotations",
)
_BOSONIC_STATISTICS = mutate_argument("the fermions commute", "statistics", lambda text: "boson")


def _apply_circuit(state: CircuitState) -> CircuitState:
    state.apply_rotation([3, 1])
    state.apply_splitter([0, 2])
    apply_fixed_unitary(state, [0, 3])
    state.apply_matrix([0, 1, 2], [[0, 0, 1], [1, 0, 0], [0, 1, 0]])
    state.apply_phase(1)
    state.apply_rotation([1, 2])
    return state


def _to_pattern(occupied_modes: OccupiedModes, modes: int = 4) -> tuple[int, ...]:
    return tuple(map(occupied_modes.count, range(modes)))


def _compute_boson_moments() -> list[sympy.Expr]:
    state = _apply_circuit(CircuitState({(1, 1, 0, 0): 1}, angle_count=4))
    return state.compute_moments(lambda s, t: int(s == t == (0, 1, 1, 0)))


def _compute_fermion_moments(scale: fmpq, entries: dict[tuple[OccupiedModes, OccupiedModes], int]) -> list[sympy.Expr]:
    """Return the circuit's moments of `scale` times the matrix `entries`, from the minors of the circuit's matrix."""
    states = [_apply_circuit(CircuitState({_to_pattern((mode,)): 1}, angle_count=4)) for mode in range(3)]
    columns, state = [state.get_amplitudes() for state in states], states[0]

    def compute_amplitude(outcome: OccupiedModes) -> fmpq_mpoly:
        terms = (
            math.prod(columns[j][i] for i, j in zip(rows, source, strict=True))
            * (c * (-1) ** weingarten.count_inversions(rows))
            for source, c in _KET.items()
            for rows in permutations(outcome)
        )
        return state.reduce(cast(fmpq_mpoly, sum(terms)))

    cost = sum(state.conjugate(compute_amplitude(s)) * compute_amplitude(t) * x for (s, t), x in entries.items())
    return state.compute_cost_moments(cast(fmpq_mpoly, cost) * scale / sum(c * c for c in _KET.values()))


_ACCEPTED_ENTRIES = {(s, t): x for (s, t), x in _ENTRIES.items() if 1 in s and 1 in t}
CIRCUIT_CASES: list[CircuitCase] = [
    ({**_REQUEST, "ensemble": _CIRCUIT}, partial(_compute_fermion_moments, fmpq(1), _ENTRIES)),
    (
        # Every nonzero entry needs both fermions, which survive with the probability 1/4.
        {**_REQUEST, "ensemble": _CIRCUIT, "postselect": "[1]==1", "transmittance": "1/2"},
        partial(_compute_fermion_moments, fmpq(1, 4), _ACCEPTED_ENTRIES),
    ),
    ({"state": "1,1,0,0", "observable": "n1*n2", "ensemble": _CIRCUIT}, _compute_boson_moments),
]


def _build_matrix(entries: _Entries, modes: int) -> FockMatrix:
    sector = Sector(modes=modes, photons=len(next(iter(entries))[0]), statistics=FERMIONS)
    return FockMatrix(sector, {(_to_pattern(s, modes), _to_pattern(t, modes)): x for (s, t), x in entries.items()})


def _compute_haar_second_moment() -> Surd:
    density = {(s, t): ONE * c * d / 5 for s, c in _KET.items() for t, d in _KET.items()}
    observable = {key: ONE * x for key, x in _ENTRIES.items()}
    return weingarten.compute_second_moment(_build_matrix(density, 4), _build_matrix(observable, 4))


def check_fermion_circuits(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Compare the mean, the variance and every gradient variance, and the second moment of a Haar block."""
    yield from compare_circuit_moments(implementation, CIRCUIT_CASES)
    request = {**_REQUEST, "ensemble": Circuit(4, (HaarBlock((2, 0, 3, 1)),), "Haar block")}
    actual, expected = implementation.moments(**request), get_cached_reference(_compute_haar_second_moment)
    yield check_equal(format_request(request), "second moment", actual.second_moment, expected)


_PRODUCT_COSTS = [
    ("|1,1,0> + i|0,1,1>", "adag0*a2 + adag2*a0"),
    ("1,0,0", "n0 + adag0*a2 + adag2*a0"),
    ("|1,0,0> + i|0,0,1>", "n0"),
]


def _compute_product_mean() -> Surd:
    """Return the mean of the product of `_PRODUCT_COSTS`, from their entries."""

    def build_superposition(s: OccupiedModes, t: OccupiedModes) -> _Entries:
        return {(s, s): ONE / 2, (t, t): ONE / 2, (s, t): -IMAGINARY / 2, (t, s): IMAGINARY / 2}

    occupation: _Entries = {((0,), (0,)): ONE}
    costs: list[tuple[_Entries, _Entries]] = [
        (build_superposition((0, 1), (1, 2)), {((0, 1), (1, 2)): -ONE, ((1, 2), (0, 1)): -ONE}),
        (occupation, occupation | {((0,), (2,)): ONE, ((2,), (0,)): ONE}),
        (build_superposition((0,), (2,)), occupation),
    ]
    return weingarten.compute_product_mean([(_build_matrix(state, 3), _build_matrix(x, 3)) for state, x in costs])


def check_fermion_higher_moments(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Compare products with Weingarten integration, and powers of a determinant with their product formula."""
    problems = [read_problem(state, x, statistics="fermion") for state, x in _PRODUCT_COSTS]
    case_label = " times ".join(f"({'; '.join(cost)})" for cost in _PRODUCT_COSTS)
    actual, expected = implementation.mean_of_product(*problems), get_cached_reference(_compute_product_mean)
    yield check_equal(case_label, "mean", actual, expected)
    problem = implementation.moments(**_REQUEST).problem
    actual, expected = (
        implementation.mean_of_product(problem, problem),
        get_cached_reference(_compute_haar_second_moment),
    )
    yield check_equal(f"{format_request(_REQUEST)}; squared", "mean", actual, expected)
    for n, m, order in [(2, 4, 4), (3, 7, 3)]:
        request: MomentsRequest = {
            "photons": n,
            "modes": m,
            "observable": "state",
            "statistics": "fermion",
            "order": order,
        }
        power_mean = math.prod((fmpq(j + 1 + k, m - j + k) for j in range(n) for k in range(order)), start=fmpq(1))
        actual = cast(HigherMoments, implementation.moments(**request)).moments[-1]
        yield check_equal(format_request(request), "moment", actual, power_mean)


def check_determinant_kernel(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Compare amplitudes and their gradient with integer determinants, for which floats are exact."""
    matrix, state = np.arange(36).reshape(6, 6) ** 3 % 11 - 5, np.array([1, 0, 1, 0, 0, 1])
    sector = Sector(modes=6, photons=3, statistics=FERMIONS)

    def compute_minors(entries: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
        return np.array([int(fmpz_mat(entries[s == 1][:, state == 1].tolist()).det()) for s in outcomes])

    for rule in (PostselectionRule(), PostselectionRule(rails=2)):
        kernel, case = implementation.create_determinant_kernel(sector, rule), f"{sector}; postselect {rule}"
        expected, weights = compute_minors(matrix, kernel.outcomes), np.arange(1, len(kernel.outcomes) + 1)
        is_equal = np.array_equal(kernel.amplitudes(matrix[None], state)[0], expected)
        yield check_condition(is_equal, f"for {case}, the amplitudes are not the minors", case)
        # A minor is linear in each entry, so a difference is its derivative.
        differences = [
            weights @ (compute_minors(matrix + np.outer(row, column), kernel.outcomes) - expected)
            for row, column in product(np.eye(6, dtype=int), repeat=2)
        ]
        is_equal = np.array_equal(kernel.pull_back(matrix[None], state, weights[None]).ravel(), differences)
        yield check_condition(is_equal, f"for {case}, the gradient is not that of the minors", case)


def _drop_amplitude_signs(kernel: object, *arguments: object) -> object:
    assert isinstance(kernel, Determinants)
    return SimpleNamespace(
        outcomes=kernel.outcomes, pull_back=kernel.pull_back, amplitudes=lambda *x: abs(kernel.amplitudes(*x))
    )


CLAIMS = [
    make_code_check(
        "Rotations, and circuits of fermions",
        "With real rotations, and for fermions, the mean, the variance and each gradient variance are the integrals"
        " over the circuit's angles.",
        check_fermion_circuits,
        method="A fermionic amplitude is a minor of the circuit's matrix, which is expanded in the cosines and sines of"
        " the angles and integrated term by term. The signs of the observable are derived by hand. A Haar block is"
        " integrated with the Weingarten function.",
        assumed_results="Weingarten's formula.",
        mutants=[_BOSONIC_STATISTICS, mutate_argument("no fermion is lost", "transmittance", lambda text: "1")],
    ),
    make_code_check(
        "Moments of any order for fermions",
        r"For fermions, $\mathrm{E}[f_1 ... f_t]$ from the partitions of $t$ copies is its Haar integral.",
        check_fermion_higher_moments,
        method="Small products are written out with determinants, and each monomial is integrated with the Weingarten"
        " function. The probability of one outcome is a product of independent beta variables.",
        assumed_results="Weingarten's formula, and the distribution of a minor of a Haar-random unitary.",
        mutants=[_BOSONIC_STATISTICS],
    ),
    make_code_check(
        "The sampled amplitudes of fermions",
        "The amplitudes that a simulation of fermions uses are the minors of the matrix, with their derivatives.",
        check_determinant_kernel,
        method="The minors of a small integer matrix are computed in exact arithmetic, and again with each entry"
        " increased by 1.",
        mutants=[wrap_result("the amplitudes have no signs", "create_determinant_kernel", _drop_amplitude_signs)],
    ),
]
