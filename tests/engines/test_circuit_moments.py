"""Exact moments of circuits, against quadrature over the angles in a dense float model."""

import itertools
import math
import pickle
import random
from dataclasses import replace

import numpy as np
import pytest
import sympy
from scipy.linalg import block_diag

import reptheory as rt
from reptheory.engines.circuit import moment_sweep, sweep_cache
from reptheory.engines.circuit.modular_arithmetic import ModularArithmetic, ReconstructionRing
from reptheory.engines.circuit.monomial_index import LocalKeys, count_neutral_keys
from reptheory.errors import InputError, TooLargeError
from reptheory.model.circuits import Circuit, Fixed, HaarBlock, Permutation, Phase, Splitter
from reptheory.model.statistics import BOSONS, FERMIONS
from reptheory.parsing.exact_numbers import parse_exact_number
from tests.helpers import oracle as oracle

R = sympy.Rational
MODE_COUNT, PHOTON_COUNT = 3, 2
OUTCOMES = [s for n in range(PHOTON_COUNT + 1) for s in oracle.list_fock_states(MODE_COUNT, n)]
EXACT_UNITARIES = [
    [["3/5", "-4/5"], ["4/5", "3/5"]],
    [["1/sqrt(2)", "i/sqrt(2)"], ["i/sqrt(2)", "1/sqrt(2)"]],
    [["1/sqrt(3)", "i*sqrt(2/3)"], ["sqrt(2/3)", "-i/sqrt(3)"]],
    [["2/3", "-2/3", "i/3"], ["2/3", "1/3", "-2*i/3"], ["1/3", "2/3", "2*i/3"]],
]


def build_fixed_component(modes, rows):
    return Fixed(modes, [[parse_exact_number(x) for x in row] for row in rows])


def build_hopping_matrix(i, j):
    return block_diag(*(oracle.build_hopping_matrix(i, j, MODE_COUNT, n) for n in range(PHOTON_COUNT + 1)))


def build_diagonal_matrix(function):
    return np.diag([float(function(*s)) for s in OUTCOMES])


def build_pure_density(amplitudes):
    ket = np.array([amplitudes.get(s, 0) for s in OUTCOMES], complex)
    return np.outer(ket, ket.conj()) / np.vdot(ket, ket)


def build_fock_unitary(modes, matrix):
    u = np.eye(MODE_COUNT, dtype=complex)
    u[np.ix_(modes, modes)] = matrix
    return np.array(
        [[oracle.compute_amplitude(u, s, t) if sum(s) == sum(t) else 0 for t in OUTCOMES] for s in OUTCOMES]
    )


def list_quadrature_rotations(generator, turns):
    values, vectors = np.linalg.eigh(generator)
    if turns == 1:
        nodes, weights = np.polynomial.legendre.leggauss(22)
        grid = zip(np.pi * (nodes + 1), weights / 2, strict=True)
    else:
        grid = [(4 * np.pi * k / 9, 1 / 9) for k in range(9)]
    return [(w, vectors * np.exp(1j * t * values) @ vectors.T) for t, w in grid]


def iterate_stages(component):
    """Yield (name, generator, [(weight, unitary)]) for each independent random stage of a component."""
    modes = component.modes
    if isinstance(component, Splitter):
        generator = (build_hopping_matrix(*modes) + build_hopping_matrix(*modes[::-1])) / 2
        yield component.name, generator, list_quadrature_rotations(generator, component.turns)
    elif isinstance(component, Phase) and component.name:
        yield (
            component.name,
            build_hopping_matrix(*modes * 2),
            list_quadrature_rotations(build_hopping_matrix(*modes * 2), 2),
        )
    elif isinstance(component, HaarBlock):  # random phases before and after a splitter of uniform reflectivity
        phases = [(None, None, list_quadrature_rotations(build_hopping_matrix(i, i), 2)) for i in modes]
        yield from phases
        if len(modes) == 2:
            nodes, weights = np.polynomial.legendre.leggauss(4)
            amplitudes = zip(np.sqrt((1 + nodes) / 2), np.sqrt((1 - nodes) / 2), weights / 2, strict=True)
            yield None, None, [(w, build_fock_unitary(modes, [[c, -s], [s, c]])) for c, s, w in amplitudes]
            yield from phases
    elif isinstance(component, Permutation):
        yield None, None, [(1, build_fock_unitary(modes, [[int(i == j) for j in component.images] for i in modes]))]
    else:
        rows = component.matrix if isinstance(component, Fixed) else [[component.value]]
        yield None, None, [(1, build_fock_unitary(modes, [[complex(x) for x in row] for row in rows]))]


def apply_loss(rho, transmittances):
    for mode, eta in enumerate(transmittances):
        kraus = np.zeros((PHOTON_COUNT + 1, *rho.shape))
        for column, s in enumerate(OUTCOMES):
            for lost in range(s[mode] + 1):
                row = OUTCOMES.index((*s[:mode], s[mode] - lost, *s[mode + 1 :]))
                kraus[lost, row, column] = math.sqrt(
                    math.comb(s[mode], lost) * eta ** (s[mode] - lost) * (1 - eta) ** lost
                )
        rho = sum(k @ rho @ k.T for k in kraus)
    return rho


class QuadratureModel:
    """Moments of a circuit by quadrature, with the superoperator of each stage on a flattened density matrix."""

    def __init__(self, circuit, rho, transmittances):
        self.rho, identity = rho.ravel(), np.eye(len(rho))
        self.stages = [
            (
                name,
                name and 1j * (np.kron(g, identity) - np.kron(identity, g.T)),
                [(w, np.kron(u, u.conj())) for w, u in draws],
            )
            for component in circuit.components
            for name, g, draws in iterate_stages(component)
        ]
        units = np.eye(rho.size).reshape(-1, *rho.shape)
        self.loss = (
            np.array([apply_loss(x, transmittances).ravel() for x in units]) if transmittances else np.eye(rho.size)
        )

    def compute_moments(self, x, y, angle=None):
        """Return the mean of the first cost and the covariance of both, or the same for their derivatives."""
        single_copy, double_copy = self.rho, np.outer(self.rho, self.rho)
        for name, derivative, draws in self.stages:
            if angle and name == angle:
                single_copy, double_copy = derivative @ single_copy, derivative @ double_copy @ derivative.T
            single_copy, double_copy = (
                sum(w * u @ single_copy for w, u in draws),
                sum(w * u @ double_copy @ u.T for w, u in draws),
            )
        x, y = (self.loss @ z.T.ravel() for z in (x, y))
        return x @ single_copy, x @ double_copy @ y - (x @ single_copy) * (y @ single_copy)


def generate_circuit(rng):
    def generate_component(name):
        pair = tuple(rng.sample(range(MODE_COUNT), 2))
        rows = rng.choice(EXACT_UNITARIES)
        return rng.choice(
            [
                Splitter(pair, name),
                Splitter(pair, name),
                Splitter(pair, name, turns=2),
                Phase(pair[0], name),
                Phase(pair[0], value=parse_exact_number(rng.choice(["i", "(3+4i)/5"]))),
                build_fixed_component(tuple(rng.sample(range(MODE_COUNT), len(rows))), rows),
                Permutation((0, 1, 2), tuple(rng.sample(range(MODE_COUNT), MODE_COUNT))),
                HaarBlock(pair[: rng.choice([1, 2, 2])]),
            ]
        )

    return Circuit(MODE_COUNT, [*map(generate_component, "abc"), Splitter((0, 1), "t"), *map(generate_component, "de")])


STATES = [
    ("|1,1,0> + 2i|0,0,2> - |1,0,1>", build_pure_density({(1, 1, 0): 1, (0, 0, 2): 2j, (1, 0, 1): -1})),
    ("1,0,1", build_pure_density({(1, 0, 1): 1})),
    (
        "|1,0,0> + (1+i)|0,0,1> + |0,2,0> + |1,1,0>",
        build_pure_density({(1, 0, 0): 1, (0, 0, 1): 1 + 1j, (0, 2, 0): 1, (1, 1, 0): 1}),
    ),
]
OBSERVABLES = [
    (
        "adag1*a2 + adag2*a1 + n0*n1",
        build_hopping_matrix(1, 2)
        + build_hopping_matrix(2, 1)
        + build_hopping_matrix(0, 0) @ build_hopping_matrix(1, 1),
    ),
    (
        "Y0*parity(2) + sqrt(2)*click(1)",
        1j
        * (build_hopping_matrix(1, 0) - build_hopping_matrix(0, 1))
        @ build_diagonal_matrix(lambda a, b, c: (-1) ** c)
        + 2**0.5 * build_diagonal_matrix(lambda a, b, c: b > 0),
    ),
    (
        "(adag0*a2)^2 + (adag2*a0)^2 + X0",
        build_hopping_matrix(0, 2) @ build_hopping_matrix(0, 2)
        + build_hopping_matrix(2, 0) @ build_hopping_matrix(2, 0)
        + build_hopping_matrix(0, 1)
        + build_hopping_matrix(1, 0),
    ),
    ("n0^2 - 1", build_hopping_matrix(0, 0) @ build_hopping_matrix(0, 0) - np.eye(len(OUTCOMES))),
]
RULES = [
    ("fock", lambda *s: True),
    ("unbunched & total>=0", lambda *s: max(s) <= 1),
    ("[0,1]>=1", lambda a, b, c: a + b >= 1),
]
LOSSES = [
    ({}, None),
    ({"transmittance": "2/3"}, [2 / 3] * 3),
    ({}, None),
    ({"efficiencies": "1/4,1,1/2"}, [0.25, 1, 0.5]),
]


def assert_matches_quadrature(result, model, x, y_text, y):
    mean, variance = model.compute_moments(x, x)
    expected = [mean, variance, model.compute_moments(x, y)[1], model.compute_moments(x @ x, x)[0] - variance - mean**2]
    expected += [model.compute_moments(x, x, name)[1] for name in result.problem.circuit.parameters]
    gradients = result.gradient_variances.values()
    actual = [result.mean, result.variance, result.covariance(y_text), result.shot_variance, *gradients]
    np.testing.assert_allclose([complex(value) for value in actual], expected, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_random_circuits_agree_with_quadrature(seed):
    rng = random.Random(seed)
    circuit, (state, rho), (rule, accepts) = generate_circuit(rng), STATES[seed % 3], RULES[seed // 2 % 3]
    (x_text, x), (y_text, y) = rng.sample(OBSERVABLES, 2)
    (loss, transmittances), k = LOSSES[(seed + seed // 12) % 4], build_diagonal_matrix(accepts)
    result = rt.moments(state, x_text, postselect=rule, ensemble=circuit, **loss)
    assert_matches_quadrature(result, QuadratureModel(circuit, rho, transmittances), k @ x @ k, y_text, k @ y @ k)


def test_input_losses_and_threshold_detectors_agree_with_quadrature():
    circuit, (state, rho) = Circuit.rectangular(3, 2), STATES[0]
    options = {"input_transmittances": "1/2,1,1/4", "detectors": "threshold", "postselect": "total==1"}
    k = build_diagonal_matrix(lambda *s: np.count_nonzero(s) == 1)
    x, y = (
        k * build_diagonal_matrix(lambda a, b, c: (a > 0) + 2 * (c > 0)),
        k * build_diagonal_matrix(lambda a, b, c: b > 0),
    )
    result = rt.moments(state, "n0 + 2*n2", ensemble=circuit, **options)
    assert_matches_quadrature(result, QuadratureModel(circuit, apply_loss(rho, [0.5, 1, 0.25]), None), x, "n1", y)


@pytest.mark.parametrize(
    ("state", "observable", "options", "mean", "variance"),
    [
        ("1,0,1,0", "Z0", {"postselect": "dual_rail"}, "13/256", "488471/4194304"),
        ("1,0,1,0,1,0", "n0", {"depth": 2}, "1/2", "1/8"),
        ("1,0,1,0,1,0,1,0,1,0,1,0", "n0", {}, "1/2", "86569483/2147483648"),
        ("2,0,1", "click(0)", {}, "1281/2048", "8645195/134217728"),
    ],
)
def test_mesh_moments_match_reference_values(state, observable, options, mean, variance):
    result = rt.moments(state, observable, ensemble="mesh", **options)
    assert (result.mean, result.variance, result.status) == (R(mean), R(variance), "exact")


@pytest.mark.parametrize("batch_bytes", [moment_sweep._BATCH_BYTES, 1])
def test_gradient_variances_match_reference_values_for_any_batch_size(batch_bytes, monkeypatch):
    monkeypatch.setattr(moment_sweep, "_BATCH_BYTES", batch_bytes)
    result = rt.moments("1,0,1,0", "Z0", postselect="dual_rail", ensemble="mesh")
    expected = (
        "351245/4194304 11491/524288 120333/4194304 2819/524288 7141/131072 6905/262144 103251/1048576 0"
        " 25059/1048576 4455/524288 56265/1048576 0"
    )
    names = [f"{angle}{cell}" for cell in range(6) for angle in ("theta", "phi")]
    assert list(result.gradient_variances.items()) == list(zip(names, map(R, expected.split()), strict=True))
    assert pickle.loads(pickle.dumps(result)).gradient_variances == result.gradient_variances


@pytest.mark.parametrize("fault", [{"denominator": 1}, {"coefficient_bound": 1}])
def test_check_prime_detects_wrong_denominator_or_bound(fault):
    value = parse_exact_number("10^20/3 + sqrt(2)")
    ring = ReconstructionRing(frozenset({2}), pi_degree=0, denominator=3, coefficient_bound=10**20, max_sum_length=1)
    assert ring.reconstruct_values(ModularArithmetic(ring.residue_maps).convert_values([value])) == [value]
    wrong_ring = replace(ring, **fault)
    with pytest.raises(ArithmeticError, match="extra prime"):
        wrong_ring.reconstruct_values(ModularArithmetic(wrong_ring.residue_maps).convert_values([value]))


def test_single_turn_splitter_gives_moments_with_pi():
    # The costs are sin(t/2) and cos(t/2). The second is -1 at t = 2 pi, so its derivative has the mean -1/pi.
    def compute_moments(state, turns):
        return rt.moments(state, "adag1*a2 + adag2*a1", ensemble=Circuit(3, [Splitter((0, 1), "t", turns)]))

    sine, cosine, pi = compute_moments("|1,0,0> + i|0,0,1>", 1), compute_moments("|0,1,0> + |0,0,1>", 1), sympy.pi
    assert (sine.mean, sympy.expand(sine.variance), sine.gradient_variances["t"]) == (
        2 / pi,
        R(1, 2) - 4 / pi**2,
        R(1, 8),
    )
    assert (cosine.mean, sympy.expand(cosine.gradient_variances["t"])) == (0, R(1, 8) - 1 / pi**2)
    assert sine.renormalised is None
    assert compute_moments("|0,1,0> + |0,0,1>", 2).gradient_variances["t"] == R(1, 8)


@pytest.mark.parametrize(
    ("state", "observable", "options"),
    [
        ("1,0,1,0", "Z0*X1", {"postselect": "dual_rail", "transmittance": "eta"}),
        ("a|2,1,0> + i|0,1,2>", "w*n0*n1 + Y0", {"parameters": "a,w"}),
        ("2,1,0", "click(0)", {"brightness": "3/4", "postselect": "[1]<=1"}),
        ("1,1,0", "n0*n1", {"brightness": "3/4", "g2": "1/2", "g2_distinguishable": False, "detectors": "threshold"}),
        ("coherent(2),thermal(1/2),squeezed(1/3)", "n0^2*n1 + X0", {"transmittance": "1/2"}),
        ("coherent(2),thermal(1/2),squeezed(1/3),1", "parity(0)", {"photons": 3}),
        ("1,1", [[1, 2, 0], [2, 0, 1], [0, 1, 3]], {"transmittance": "1/2", "postselect": "total==2"}),
        ("squeezed(1),thermal(1/2),1", "n0 + X0", {"postselect": "total<=3", "transmittance": "1/2"}),
        ("thermal(a),thermal(1)", "1", {"postselect": "[0,1]<=2", "parameters": "a", "input_transmittances": "1,1/3"}),
        ("1000,30,0", "n0*n1", {}),
        ("3", "n0", {}),
    ],
)
def test_haar_block_on_all_modes_matches_equation_4(state, observable, options):
    haar = rt.moments(state, observable, **options)
    modes = haar.problem.modes
    block = rt.moments(state, observable, ensemble=Circuit(modes, [HaarBlock(tuple(range(modes)))]), **options)
    for name in ("mean", "variance", "shot_variance", "acceptance", "first_order_variance"):
        assert sympy.cancel(getattr(block, name) - getattr(haar, name)) == 0, name


def test_circuit_mean_depends_on_phases_of_gaussian_input():
    def compute_mean(state, observable):
        return rt.moments(
            state, observable, ensemble=Circuit(2, [build_fixed_component((0, 1), EXACT_UNITARIES[0])])
        ).mean

    assert compute_mean("coherent(4),coherent(1)", "n0") == (R(3, 5) * 2 - R(4, 5)) ** 2
    # b = (3 a0 - 4 a1)/5, with <a0> = 2, <a1+ a1> = 1/3, <a1 a1> = 2/3, and Wick's theorem.
    shift, number, pair = R(6, 5), R(16, 25) / 3, R(16, 25) * 2 / 3
    expected = shift**4 + shift**2 * (4 * number + 2 * pair) + 2 * number**2 + pair**2
    assert compute_mean("coherent(4),squeezed(1/3)", "n0*(n0-1)") == expected


def test_deep_mesh_converges_to_haar_but_splitter_chain_does_not():
    haar = rt.moments("1,1,0", "n0*n1").variance
    relative_errors = [
        abs(rt.moments("1,1,0", "n0*n1", ensemble="mesh", depth=d).variance / haar - 1) for d in (3, 10, 40)
    ]
    assert relative_errors[0] > relative_errors[1] > relative_errors[2] > 0
    assert relative_errors[2] < 1e-6 < 1e-2 < relative_errors[0]
    # On two modes the odd columns are empty, but the cells still generate U(2) up to a phase.
    assert abs(rt.moments("1,0", "n0", ensemble="mesh", depth=60).variance - R(1, 12)) < 1e-9
    # Splitters alone commute on two modes, so no depth gives the Haar ensemble.
    chain = Circuit(2, [Splitter((0, 1), f"t{i}") for i in range(20)])
    assert rt.moments("1,0", "n0", ensemble=chain).variance == R(1, 8)


def test_variance_is_zero_outside_light_cone():
    result = rt.moments("1,2,0", "n0 + 1", ensemble=Circuit(3, [Splitter((1, 2), "t")]))
    assert (result.mean, result.variance, dict(result.gradient_variances)) == (2, 0, {"t": 0})
    assert rt.moments("1,2,0", "3", ensemble="mesh", depth=0).mean == 3


def test_rounded_circuit_gives_floats_and_no_proved_bounds():
    exact = rt.moments("1,0,1,0", "Z0", postselect="dual_rail", ensemble="mesh")
    rounded = rt.moments(replace(exact.problem, ensemble=replace(exact.problem.circuit, rounded=("a phase",))))
    assert (rounded.status, rounded.renormalised) == ("approximate", None)
    assert all(x.is_Float for x in (rounded.variance, *rounded.gradient_variances.values()))
    assert float(rounded.variance) == pytest.approx(488471 / 4194304, rel=1e-8)
    assert exact.renormalised.least_gradient_variance is None


def generate_rounded_circuit(rng):
    components = list(generate_circuit(rng).components)
    for _ in range(2):
        components.insert(
            rng.randrange(len(components)), rt.fixed_splitter(rng.sample(range(MODE_COUNT), 2), rng.uniform(0, 6))
        )
        components.insert(rng.randrange(len(components)), rt.fixed_phase(rng.randrange(MODE_COUNT), rng.uniform(0, 6)))
    return Circuit(MODE_COUNT, components)


@pytest.mark.parametrize("seed", range(2))
def test_rounded_circuits_agree_with_quadrature_without_exact_arithmetic(seed, monkeypatch):
    monkeypatch.delattr(moment_sweep.MomentSweep, "compute_exact")
    circuit, (state, rho), (rule, accepts) = generate_rounded_circuit(random.Random(seed)), STATES[seed], RULES[seed]
    (x_text, x), (y_text, y), k = OBSERVABLES[seed], OBSERVABLES[3], build_diagonal_matrix(accepts)
    result = rt.moments(state, x_text, postselect=rule, ensemble=circuit)
    assert_matches_quadrature(result, QuadratureModel(circuit, rho, None), k @ x @ k, y_text, k @ y @ k)


@pytest.mark.parametrize("angle", [1e-2, 1e-4, 1e-6, 1e-12])
def test_tiny_variance_of_rounded_circuit_has_full_precision(angle):
    # The cost is (1 + sin(angle) cos(p)) / 2, up to the origin of p.
    circuit = f"splitter 0 1 0.7; splitter 0 1 {angle - 0.7:.12f}; phase 0 p; splitter 0 1 pi/2"
    result = rt.moments("1,0", "n0", ensemble=circuit)
    expected = pytest.approx(math.sin(angle) ** 2 / 8, rel=1e-8 + 1e-16 / angle, abs=0)
    assert float(result.variance) == float(result.gradient_variances["p"]) == expected


def test_zero_variances_of_rounded_circuit_are_exactly_zero(monkeypatch):
    circuit = "splitter 0 1 0.3; splitter 1 2 0.4; splitter 0 1 t"
    deterministic = rt.moments("1,0,0", "n0 + n1 + n2", ensemble=circuit)
    assert deterministic.shot_variance.is_zero
    monkeypatch.delattr(moment_sweep.MomentSweep, "compute_exact")
    constant = rt.moments("1,1,0", "n0 + n1", ensemble=circuit)
    assert float(constant.mean) == pytest.approx(2 - math.sin(0.2) ** 2)
    assert constant.variance.is_zero
    assert constant.gradient_variances["t"].is_zero


def test_too_many_square_roots_error_suggests_decimal_angles():
    primes = list(sympy.primerange(3, 40))
    with pytest.raises(TooLargeError, match="angles in decimals"):
        rt.moments("1,0", "n0", ensemble=";".join(f"splitter 0 1 reflectivity 1/{p}" for p in primes)).mean  # noqa: B018
    angles = [2 * math.acos(p**-0.5) for p in primes]
    mean = rt.moments("1,0", "n0", ensemble=";".join(f"splitter 0 1 {x:.12f}" for x in angles)).mean
    assert float(mean) == pytest.approx(math.cos(sum(angles) / 2) ** 2)


@pytest.mark.parametrize("options", [{}, {"transmittance": "1/2"}])
def test_report_builds_each_plan_once_and_gives_same_values(options, monkeypatch):
    def compute_result():
        return rt.moments("1,1,0", "n0 + X0", postselect="unbunched", ensemble="mesh", **options)

    expected, planned_degrees, plan_of = compute_result().first_order_variance, [], sweep_cache.build_plan

    def record_plan(cone, observable, *others):
        planned_degrees.append(tuple(sorted(x.basis.photons for x in observable)))
        return plan_of(cone, observable, *others)

    monkeypatch.setattr(sweep_cache, "build_plan", record_plan)
    (result := compute_result()).render()
    assert planned_degrees.count((2, 2)) == 1
    assert result.first_order_variance == expected


def test_size_estimate_counts_neutral_monomials():
    for wires, p, q in itertools.product((1, 2, 4), (1, 3), (0, 2, 3)):
        for statistics in (BOSONS, FERMIONS) if max(p, q) <= wires else (BOSONS,):
            keys = LocalKeys((p, p, q, q), (True,) * wires, statistics)
            assert count_neutral_keys(wires, p, q, statistics) == len(keys)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"state": "|n,0>"}, "symbolic photon number"),
        ({"state": "coherent(1),0", "postselect": "total<=2"}, "The state .*coherent"),
        ({"state": "coherent(a),coherent(1)", "parameters": "a"}, "`parameters`"),
    ],
)
def test_rejects_unsupported_options_by_name(options, message):
    with pytest.raises(InputError, match=f"{message}.*`ensemble`"):
        rt.moments(observable="n0", ensemble="mesh", **options).variance  # noqa: B018


def test_rejects_quantities_of_other_ensemble():
    mesh = rt.moments("1,1", "n0", ensemble="mesh")
    for name in ("gradient_variance", "anticoncentration", "components", "shares", "dominant_component", "profiles"):
        with pytest.raises(InputError, match="`ensemble='haar'`"):
            getattr(mesh, name)
    with pytest.raises(InputError, match="`ensemble='haar'`"):
        rt.moments("1,1", "n0").gradient_variances  # noqa: B018
    with pytest.raises(InputError, match="in this circuit"):
        rt.moments("1,1,0,0", "n0", postselect="dual_rail", ensemble="mesh", depth=1)


@pytest.mark.parametrize(
    ("photons", "observable", "rule"), [(5, "Z0", "dual_rail"), (50, "n0*n1", None), (20, "click(0)", None)]
)
def test_rejects_oversized_problem_before_computing(photons, observable, rule):
    with pytest.raises(TooLargeError):
        rt.moments(",".join("10" * photons), observable, postselect=rule, ensemble="mesh")
