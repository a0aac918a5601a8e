import math

import numpy as np
import pytest
from scipy import sparse

import reptheory as rt
from tests.helpers.oracle import compute_amplitude, to_array

SECTORS = [(2, 4, "boson"), (3, 3, "boson"), (4, 2, "fermion"), (5, 3, "fermion"), (1, 2, "boson")]
IDENTITY = np.eye(2)[None]


def build_representation(unitary, sector):
    """Return pi(U) from permanents or minors."""
    if sector.statistics.name == "boson":
        return np.array([[compute_amplitude(unitary, s, t) for t in sector] for s in sector])
    subsets = [np.flatnonzero(s) for s in sector]
    return np.array([[np.linalg.det(unitary[np.ix_(s, t)]) for t in subsets] for s in subsets])


def simulate_shadow(state, *, modes, samples, statistics="boson"):
    generator = np.random.default_rng(7)
    unitaries = rt.haar_unitaries(generator, samples, modes=modes)
    outcomes = rt.sample_outcomes(generator, state, unitaries, statistics=statistics)
    return rt.ClassicalShadow(unitaries, outcomes, statistics=statistics)


def assert_mean_matches(values, expected):
    assert abs(values.mean() - float(expected)) < 4 * values.std() / math.sqrt(len(values))


@pytest.mark.parametrize(("m", "n", "statistics"), SECTORS)
def test_each_sample_matches_exact_inverse_frame(m, n, statistics):
    sizes, generator = {"modes": m, "photons": n, "statistics": statistics}, np.random.default_rng(m * n)
    sector, inverse = rt.Sector(**sizes), rt.frame_operator(**sizes).inverse()
    unitaries, indices = rt.haar_unitaries(generator, 3, modes=m), generator.integers(sector.dimension, size=3)
    shadow = rt.ClassicalShadow(unitaries, np.array(sector.basis)[indices], statistics=statistics)
    bras = np.array([build_representation(u, sector)[i] for u, i in zip(unitaries, indices, strict=True)])

    def compute_expected(x):
        return pytest.approx(np.einsum("ai,ij,aj->a", bras, to_array(inverse(x)), bras.conj()).real, abs=1e-9)

    last = m - 1
    for text in ("3", f"1 + n0 + i*adag0*a{last} - i*adag{last}*a0", f"n0*n{last} - n0", "parity(0)"):
        assert shadow.estimate(text).values == compute_expected(rt.operator(text, **sizes))
    vector = generator.integers(1, 4, sector.dimension) + 1j * generator.integers(-3, 4, sector.dimension)
    matrix = np.outer(vector, vector.conj())
    exact = rt.operator(matrix, **sizes)
    for observable in (matrix, matrix.astype(np.complex64), sparse.csr_array(matrix), exact):
        assert shadow.estimate(observable).values == compute_expected(exact)
    assert shadow.estimate(matrix.real).values == compute_expected(rt.operator(matrix.real, **sizes))
    rho = exact / exact.trace()
    assert shadow.estimate_fidelity(vector / np.linalg.norm(vector)).values == compute_expected(rho)
    for k in range(len(inverse.eigenvalues)):
        assert shadow.estimate_filter(k, rho).values == compute_expected(rt.decompose(rho)[k])


@pytest.mark.parametrize(
    ("state", "observable", "statistics"),
    [
        ("|2,0,1> + i|1,1,1>", "i*adag1*a0 - i*adag0*a1 + n0*n2", "boson"),
        ("|2,0,0> + i|1,1,0>", "parity(0) + i*|1,1,0><2,0,0| - i*|2,0,0><1,1,0|", "boson"),
        ("|1,1,0,0> + i|0,1,1,0>", "i*adag2*a0 - i*adag0*a2 + n0*n1", "fermion"),
        ("|1,1,0,1,0> + |0,1,1,1,0>", "adag0*a2*n3 + adag2*a0*n3 + n1", "fermion"),
    ],
)
def test_mean_and_exact_variance_match_sampling(state, observable, statistics):
    rho = rt.density(state, statistics=statistics)
    m, n = rho.sector.modes, rho.sector.photons
    shadow = simulate_shadow(state, modes=m, samples=4000, statistics=statistics)
    cases = [
        (
            shadow.estimate(observable),
            rho.inner(rt.operator(observable, modes=m, photons=n, statistics=statistics)),
            rt.shadow_variance(state, observable, statistics=statistics),
        ),
        (
            shadow.estimate_filter(2, state),
            rt.decompose(rho).weights[2],
            rt.filter_variance(2, state, statistics=statistics),
        ),
    ]
    for estimate, mean, variance in cases:
        assert_mean_matches(estimate.values, mean)
        assert_mean_matches((estimate.values - float(mean)) ** 2, variance)
        assert estimate.standard_error == pytest.approx(estimate.values.std(ddof=1) / math.sqrt(4000))


@pytest.mark.parametrize(("m", "n", "statistics"), [(2, 2, "boson"), (3, 2, "fermion")])
def test_twirls_and_frame_operator_match_sampling(m, n, statistics):
    sizes = {"modes": m, "photons": n, "statistics": statistics}
    x, kraus = rt.operator("n0 + adag0*a1", **sizes), rt.operator("1 + i*adag1*a0 + n1", **sizes)
    unitaries = rt.haar_unitaries(np.random.default_rng(1), 600, modes=m)
    lifts = np.array([build_representation(u, x.sector) for u in unitaries])
    images, adjoints, a = lifts @ to_array(x) @ lifts.conj().mT, lifts.conj().mT, to_array(kraus)
    for samples, expected in (
        (images, rt.twirl(x)),
        (adjoints @ (images * np.eye(len(a))) @ lifts, rt.frame_operator(**sizes)(x)),
        (adjoints @ a @ images @ a.conj().T @ lifts, rt.twirl_channel([kraus])(x)),
    ):
        errors = abs(samples.mean(axis=0) - to_array(expected))
        assert (errors <= 4 * samples.std(axis=0) / math.sqrt(len(samples)) + 1e-12).all()


@pytest.mark.parametrize("statistics", ["boson", "fermion"])
def test_twirl_of_dephasing_is_frame_and_twirl_of_phase_is_character(statistics):
    sizes = {"modes": 5, "photons": 3, "statistics": statistics}
    projectors = [rt.density(s, statistics=statistics) for s in rt.Sector(**sizes)]
    assert rt.twirl_channel(projectors).eigenvalues == rt.frame_operator(**sizes).eigenvalues
    for k, value in enumerate(rt.twirl_channel([rt.operator("parity(0)", **sizes)]).eigenvalues):
        irrep = rt.Irrep.from_component(k, modes=5, statistics=statistics)
        assert value == irrep.character([-1, 1, 1, 1, 1]) / irrep.dimension


def test_repeated_unitaries_do_not_reduce_standard_error():
    generator = np.random.default_rng(2)
    unitaries = rt.haar_unitaries(generator, 50, modes=3)
    outcomes = rt.sample_outcomes(generator, "1,1", unitaries)
    repeated = rt.ClassicalShadow(unitaries.repeat(4, axis=0), outcomes.repeat(4, axis=0))
    expected = rt.ClassicalShadow(unitaries, outcomes).estimate("n0").standard_error
    assert repeated.estimate("n0").standard_error == pytest.approx(expected)
    assert rt.ClassicalShadow(IDENTITY, [[1, 0]]).estimate("n0").standard_error == math.inf


def test_low_degree_observable_needs_no_basis_of_large_sector():
    unitaries, outcomes = rt.haar_unitaries(np.random.default_rng(3), 4, modes=60), np.tile([1, 0], (4, 30))
    shadow = rt.ClassicalShadow(unitaries, outcomes)
    assert shadow.estimate("n0").values == pytest.approx(61 * np.vecdot(abs(unitaries[:, :, 0]) ** 2, outcomes) - 30)
    with pytest.raises(rt.TooLargeError):
        shadow.estimate("parity(0)")


def test_vacuum_and_constants_have_no_variance():
    assert rt.shadow_variance("0,0", "n0 + 2") == rt.shadow_variance("1,1,0", "n0 + n1 + n2") == 0
    assert simulate_shadow("0,0", modes=2, samples=3).estimate("n0 + 2").values == pytest.approx(2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rt.ClassicalShadow(np.eye(2), [[1, 0]]), r"shape \(2, 2\)"),
        (lambda: rt.ClassicalShadow(IDENTITY * 0.99, [[1, 0]]), r"unitaries\[0\]` is not unitary"),
        (lambda: rt.ClassicalShadow(IDENTITY * np.nan, [[1, 0]]), "NaN"),
        (lambda: rt.ClassicalShadow(IDENTITY, [[1, 0, 0]]), r"needs \(1, 2\)"),
        (lambda: rt.ClassicalShadow(IDENTITY, [[1, 0], [1]]), "rectangular"),
        (lambda: rt.ClassicalShadow(IDENTITY, [[2, -1]]), "0 or more"),
        (lambda: rt.ClassicalShadow(IDENTITY, [[0.5, 0.5]]), "must be an integer"),
        (lambda: rt.ClassicalShadow(IDENTITY, [[2, 0]], statistics="fermion"), "0 or 1"),
        (lambda: rt.ClassicalShadow(IDENTITY, [[1, 0]], photons=2), "has 1 photon, but the sector has 2"),
        (lambda: rt.ClassicalShadow([np.eye(2)] * 2, [[1, 1], [1, 0]]), r"outcomes\[1\]"),
        (lambda: rt.ClassicalShadow(IDENTITY, [[1, 0]]).estimate("adag0*a1"), "not Hermitian"),
        (lambda: rt.ClassicalShadow(IDENTITY, [[1, 0]]).estimate(np.triu(np.ones((2, 2)))), "not Hermitian"),
        (lambda: rt.ClassicalShadow(IDENTITY, [[1, 0]]).estimate(np.eye(3)), r"shape \(2, 2\)"),
        (lambda: rt.ClassicalShadow(IDENTITY, [[1, 0]]).estimate("n2"), "mode 2"),
        (lambda: rt.ClassicalShadow(IDENTITY, [[1, 0]]).estimate_fidelity([1, 1]), "norm"),
        (lambda: rt.ClassicalShadow(IDENTITY, [[1, 0]]).estimate_filter(2, "1,0"), "from 0 to 1"),
        (lambda: rt.ClassicalShadow(IDENTITY, [[1, 0]]).estimate_filter(1, "1,1"), "Match the photon numbers"),
        (lambda: rt.ClassicalShadow(IDENTITY, [[20, 20]]).estimate_filter(30, "20,20"), "rounding error"),
        (lambda: rt.shadow_variance("1,0", "adag0*a1"), "not Hermitian"),
        (lambda: rt.shadow_variance("20,0", "n0"), "limit"),
        (lambda: rt.filter_variance(2, "1,1,0", statistics="fermion"), "at most"),
        (lambda: rt.frame_eigenvalue(1, modes=1), "only component 0"),
        (lambda: rt.twirl_channel([]), "one or more"),
        (lambda: rt.twirl_channel([rt.density("1,0") * 0]).inverse(), "no inverse"),
    ],
)
def test_rejects_invalid_input(call, message):
    with pytest.raises(rt.InputError, match=message):
        call()


def test_estimate_is_accurate_at_many_photons():
    sizes, unitary = {"modes": 2, "photons": 30}, np.eye(2)[::-1]
    expected = rt.frame_operator(**sizes).inverse()(rt.operator("parity(0)", **sizes)).entries[(12, 18), (12, 18)]
    assert rt.ClassicalShadow([unitary], [[18, 12]]).estimate("parity(0)").mean == pytest.approx(complex(expected).real)
