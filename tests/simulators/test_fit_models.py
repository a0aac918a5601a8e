import json
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize, stats

import reptheory as rt

SIZES = np.arange(2, 19)
LAWS = {"polynomial": lambda n: n**-3.0, "exponential": lambda n: np.exp(-0.5 * n)}


def build_rows(values, errors=None, sizes=SIZES, seed=None):
    """Return table rows with the relative `errors`, which are also added as noise if `seed` is given."""
    if errors is None:
        return [{"N": n, "variance": v} for n, v in zip(sizes, values, strict=True)]
    errors = np.broadcast_to(errors, len(sizes))
    if seed is not None:
        values = values * np.exp(errors * np.random.default_rng(seed).standard_normal(len(sizes)))
    return [{"N": n, "variance": v, "se": e * v} for n, v, e in zip(sizes, values, errors, strict=True)]


def get_model(result, name):
    return next(entry for entry in result.models if entry.model == name)


def test_local_exponents_are_correct_for_uneven_sizes_and_errors():
    sizes, errors = np.array([2, 3, 5, 6, 11, 30]), [0.01, 0.02, 0.01, 0.3, 0.05, 0.1]
    power, rate = (rt.fit(build_rows(law(sizes), errors, sizes))[0].local_exponents for law in LAWS.values())
    assert [point.exponent for point in power] == pytest.approx([3] * 4)
    assert [point.exponent for point in rate] == pytest.approx([0.5 * point.size for point in rate])
    for start, point in enumerate(power):
        window = sizes[start : start + 3]
        covariance = np.polyfit(np.log(window), window, 1, w=1 / np.array(errors[start : start + 3]), cov="unscaled")[1]
        assert point.error == pytest.approx(np.sqrt(covariance[0, 0]))
        assert point.first < point.size < point.last


@pytest.mark.parametrize("law", LAWS)
def test_chi_square_accepts_true_law_and_rejects_other(law):
    errors = np.where(SIZES > 14, 0.15, 0.03)
    table = build_rows(LAWS[law](SIZES), errors, seed=1)
    [series_fit] = rt.fit(table)
    logs = np.log([row["variance"] for row in table])
    for name, x in (("polynomial", np.log(SIZES)), ("exponential", SIZES)):
        line, [chi_square], *_ = np.polyfit(x, logs, 1, w=1 / errors, full=True)
        entry = get_model(series_fit, name)
        assert (entry.chi_square, entry.p_value) == pytest.approx((chi_square, stats.chi2.sf(chi_square, 15)))
        assert ((entry.c or entry.a).value, entry.fits) == (pytest.approx(-line[0]), name == law)


def test_chi_square_is_absent_without_error_bars():
    partial_errors = build_rows(SIZES**-3.0, 0.1)[:-1] + build_rows(SIZES**-3.0)[-1:]
    for source in (partial_errors, rt.table(photons="2..9", observable="n0", postselect="fock")):
        fits = rt.fit(source)
        assert {(entry.chi_square, entry.p_value, entry.fits) for entry in fits[0].models} == {(None, None, None)}
        assert {point.error for point in fits[0].local_exponents} == {None}
        assert "no error bars" in str(fits)


@pytest.mark.parametrize("seed", range(4))
def test_transient_model_recovers_both_terms(seed):
    def evaluate_model(n, height, a, power_height, c):
        return np.logaddexp(height - a * n, power_height - c * np.log(n))

    a, c, crossover_size = np.random.default_rng(seed).uniform([0.6, 1, 9], [1, 2.5, 13])
    true_parameters = [a * crossover_size, a, c * np.log(crossover_size), c]
    table = build_rows(np.exp(evaluate_model(SIZES, *true_parameters)), 0.01, seed=seed)
    logs = np.log([row["variance"] for row in table])
    best, covariance = optimize.curve_fit(
        evaluate_model, SIZES, logs, true_parameters, np.full(len(SIZES), 0.01), absolute_sigma=True
    )
    [series_fit] = rt.fit(table)
    entry = get_model(series_fit, "transient")
    assert (entry.a.value, entry.c.value) == pytest.approx(best[1::2], rel=1e-3)
    assert (entry.a.error, entry.c.error) == pytest.approx(np.sqrt(np.diag(covariance))[1::2], rel=1e-2)
    assert entry.chi_square == pytest.approx(np.sum((evaluate_model(SIZES, *best) - logs) ** 2) / 0.01**2, rel=1e-4)
    assert not any(get_model(series_fit, name).fits for name in ("polynomial", "exponential", "crossover"))


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("errors", [None, 0.01])
@pytest.mark.parametrize("step", [0.85, 1.15])
def test_series_with_slope_change_at_end_is_inconclusive(law, errors, step):
    [series_fit] = rt.fit(build_rows(LAWS[law](SIZES) * step ** np.maximum(SIZES - 16, 0), errors))
    slope_change = series_fit.bends[law]
    assert (series_fit.verdict, slope_change.after > slope_change.before) == ("inconclusive", step < 1)


@pytest.mark.parametrize("law", LAWS)
def test_slope_change_within_errors_or_small_correction_keeps_verdict(law):
    uncertain_end = build_rows(LAWS[law](SIZES) * np.where(SIZES == 18, 1.15, 1), np.where(SIZES > 16, 0.15, 0.01))
    corrected = build_rows(LAWS[law](SIZES) * (1 + 1 / SIZES))
    assert [rt.fit(table)[0].verdict for table in (uncertain_end, corrected)] == [law, law]


def test_end_slope_test_prevents_misclassifying_proved_power_law():
    law = rt.asymptotics(observable="n0^2", postselect="fock").data()
    assert (law["status"], str(law["base"])) == ("proved", "1")
    [series_fit] = rt.fit(rt.table(photons="2..14", observable="n0^2", postselect="fock"))
    assert (set(series_fit.votes.values()), series_fit.verdict) == ({"exponential"}, "inconclusive")
    assert series_fit.reason == "the end bends away from the exponential law"


def write_csv(name, table):
    lines = [f"Mesh,{row['N']},{row['variance']},{row['se']}" for row in table]
    Path(name).write_text("\n".join(["series,N,variance,se", *lines]))


def test_files_merge_into_one_series(run_cli):
    table = build_rows(SIZES**-3.0, np.where(SIZES > 14, 0.15, 0.03), seed=0)
    for name, part in (("all.csv", table), ("low.csv", table[:13]), ("top.csv", table[13:])):
        write_csv(name, part)
    merged = json.loads(run_cli("fit", "top.csv", "low.csv", "--format", "json", "--plot", "fit.png").stdout)
    assert merged == json.loads(run_cli("fit", "all.csv", "--format", "json").stdout)
    assert merged[0]["models"] == rt.fit("low.csv", "top.csv").data()[0]["models"]
    assert [(entry["first"], entry["last"], entry["points"]) for entry in merged] == [(2, 18, 17)]


def test_rejects_point_duplicated_across_files(run_cli):
    write_csv("low.csv", build_rows(SIZES**-3.0, 0.1)[:13])
    write_csv("top.csv", build_rows(SIZES**-3.0, 0.1)[12:])
    result = run_cli("fit", "low.csv", "top.csv")
    assert (result.exit_code, "top.csv: Row 2 has size 14" in result.stderr) == (2, True)


def test_plot_shows_local_exponents_with_errors():
    fits = rt.fit(build_rows(np.exp(-0.5 * SIZES), 0.05, seed=0))
    line, _, [bars] = fits.picture().axes[2].containers[0]
    points = fits[0].local_exponents
    assert list(line.get_ydata()) == [point.exponent for point in points]
    assert [np.ptp(bar[:, 1]) / 2 for bar in bars.get_segments()] == pytest.approx([point.error for point in points])
