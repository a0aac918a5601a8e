"""The Fourier spectrum of `encode`: reference values, Eq. (4) and (5), formulas, sampling and invalid input."""

import json
import random

import pytest
import sympy
from click.testing import CliRunner

import reptheory as rt
from reptheory.cli.main import main

DUAL_RAIL = {"postselect": "dual_rail"}


def compute_variances(*arguments, **options):
    return dict(rt.moments(*arguments, **options).fourier_spectrum.variances)


def drop_zeros(variances):
    return {w: variance for w, variance in variances.items() if variance}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--state 1,1 --observable n0*n1", ["4/225", "4/225", "4/225"]),
        ("--state 1,0,1,0 --observable Z0 --postselect dual_rail", ["208/11025", "263/33075", "11/6615"]),
    ],
)
def test_json_has_reference_values(options, expected):
    data = json.loads(CliRunner().invoke(main, f"variance {options} --encode n0 --format json").stdout)
    assert data["fourier_variances"] == [{"frequency": w, "variance": value} for w, value in enumerate(expected)]
    assert sympy.sympify(data["data_covariance"]).subs("delta", 0) == sympy.Rational(data["variance"])


@pytest.mark.parametrize("seed", range(16))
def test_spectrum_sums_to_variance_and_gradient_variance(seed):
    rng = random.Random(seed)
    generator = " + ".join(f"({rng.choice(['-2', '0', '1', '1', '3/2', 'sqrt(2)'])})*n{mode}" for mode in range(2, 6))
    generator += rng.choice(["", " + 5", " + adag0*a1 + adag1*a0", " + n0 + i*adag0*a1 - i*adag1*a0"])
    noise = rng.choice(
        [{}, {"statistics": "fermion"}, {"transmittance": "2/3"}, {"input_transmittances": "1,1,1/2,1,1/3,1"}]
    )
    result = rt.moments(
        "1,0,1,0,1,0",
        rng.choice(["n0*n2", "Z0 + X1", "click(0)"]),
        postselect=rng.choice(["fock", "dual_rail", "[5]==0"]),
        encode=generator,
        **noise,
    )
    spectrum = result.fourier_spectrum
    frequencies = [w for w, _ in spectrum.variances]
    assert frequencies == sorted(set(frequencies))
    assert spectrum.covariance("1/3", "1/3") == result.variance
    curvature = sum(2 * w**2 * variance for w, variance in spectrum.variances)
    assert sympy.expand(curvature - result.gradient_variance_for(generator)) == 0


@pytest.mark.parametrize("statistics", ["boson", "fermion"])
@pytest.mark.parametrize(
    ("sizes", "points"),
    [
        ({"photons": "n", "modes": "m"}, [(4, 1), (4, 3), (4, 4), (5, 2), (7, 6)]),
        ({"photons": "n", "modes": "n+2"}, [(4, 2), (7, 5)]),
        ({"photons": "n", "modes": 5}, [(5, 1), (5, 3), (5, 4)]),
        ({"photons": 3, "modes": "m"}, [(4, 3), (7, 3)]),
    ],
)
def test_formulas_match_numbers(statistics, sizes, points):
    options = {"observable": "n0*n1 + n2", "encode": "n0 - 2*n1", "statistics": statistics}
    formulas = compute_variances(**sizes, **options)
    for m, n in points:
        actual = {w: formula.subs({"m": m, "n": n}).doit() for w, formula in formulas.items()}
        assert drop_zeros(actual) == drop_zeros(compute_variances(photons=n, modes=m, **options))


@pytest.mark.parametrize(
    ("generator", "statistics"), [("n0", "boson"), ("-2*n0 - 2*n1", "boson"), ("n0 + 3*n1", "fermion")]
)
def test_postselected_formulas_match_numbers(generator, statistics):
    options = {"observable": "Z0", "encode": generator, "statistics": statistics, **DUAL_RAIL}
    formulas = rt.moments(photons="n", **options).fourier_spectrum
    for n in (1, 3):
        expected = rt.moments(photons=n, **options).fourier_spectrum
        actual = {
            frequency.subs("w", w): formula.subs({"w": w, "n": n}).doit()
            for frequency, formula in formulas.variances
            for w in range(n + 1 if formulas.frequency_range else 1)
        }
        assert drop_zeros(actual) == drop_zeros(dict(expected.variances))
        assert formulas.covariance("pi/3", 0).subs("n", n).doit() == expected.covariance("pi/3", 0)


def test_coefficients_are_uncorrelated():
    expected = {(w, w): sympy.Rational(4, 225) for w in range(-2, 3)}
    assert dict(rt.moments("1,1", "n0*n1", encode="n0").fourier_covariances) == expected


def test_scope_includes_modes_of_generator():
    assert "m >= 6" in str(rt.moments(photons="n", modes="m", observable="n0", encode="n5").fourier_spectrum.scope)


def test_spectrum_depends_only_on_eigenvalue_differences():
    expected = compute_variances("1,1,0", "n0*n1", encode="2*n0")
    for generator in ("n0 - n1 - n2", "n0 + adag1*a2 + adag2*a1 + 4", [[1, 0, 0], [0, 0, 1j], [0, -1j, 0]]):
        assert compute_variances("1,1,0", "n0*n1", encode=generator) == expected


def test_measured_generator_is_labelled_approximate():
    data = rt.moments("1,0", "n0", encode=[[0.8234710923741, 0], [0, 0]]).data()
    assert data["fourier_status"] == "approximate"
    assert float(data["fourier_variances"][1]["frequency"]) == pytest.approx(0.8234710923741)


@pytest.mark.parametrize(
    "options",
    [
        {"encode": "n0 + 2*n1", **DUAL_RAIL},
        {"encode": "n0 + adag0*a1 + adag1*a0", "statistics": "fermion", **DUAL_RAIL},
        {
            "encode": "n0/2",
            "input_transmittances": "1/2,1,3/4,1",
            "efficiencies": "1,1/2,1,1",
            "detectors": "threshold",
        },
    ],
)
def test_simulation_agrees(options):
    comparisons = rt.simulate("1,0,1,0", "n0", samples=10_000, **options).comparisons
    assert [comparisons[f"data_shift_{shift}_variance"].verdict for shift in (1, 2, 3)] == ["agrees"] * 3


def test_simulation_estimates_distinguishable_photons():
    result = rt.simulate("1,1", "n0*n1", encode="n0", indistinguishability="1/2", samples=1000)
    assert result.comparisons["data_shift_1_variance"].verdict == "estimated"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encode": "n0*n1"}, "not linear optics"),
        ({"encode": "parity(0)"}, "not linear optics"),
        ({"encode": "adag0*a1"}, "not Hermitian"),
        ({"encode": "a*n0", "parameters": "a"}, "must be numbers"),
        ({"encode": "n0", "ensemble": "mesh"}, "`encode`.*circuit"),
        ({"encode": "n0", "ensemble": "orthogonal"}, "`encode`.*orthogonal"),
        ({"encode": "n0", "indistinguishability": "1/2"}, "`encode`.*`indistinguishability`"),
        ({"encode": "n0 + 2*adag0*a1 + 2*adag1*a0 + adag1*a2 + adag2*a1"}, "no exact form"),
        ({"encode": "n0 + 2*n1", "photons": "n", **DUAL_RAIL}, "2 distinct nonzero eigenvalues"),
        ({"encode": "n0", "photons": 1000, **DUAL_RAIL}, "terms in the Fourier spectrum"),
    ],
)
def test_rejects_unsupported_input(options, message):
    with pytest.raises((rt.InputError, rt.TooLargeError), match=message):
        rt.moments(**{"photons": 2, "observable": "n0", **options})


def test_plot_shows_shares_and_correlation():
    spectrum_axes, correlation_axes = rt.pictures.fourier_spectrum(rt.moments("1,1", "n0*n1", encode="n0")).axes
    assert 10 ** spectrum_axes.lines[0].get_ydata() == pytest.approx([1 / 5] * 3)
    assert correlation_axes.lines[0].get_ydata().max() == pytest.approx(1)


def test_plot_requires_encode(tmp_path):
    result = CliRunner().invoke(
        main, ["variance", "--state", "1,1", "--observable", "n0", "--plot", str(tmp_path / "a.png")]
    )
    assert result.exit_code == 2
    assert "needs --encode" in result.output
