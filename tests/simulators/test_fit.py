import json
from pathlib import Path

import numpy as np
import pytest

import reptheory as rt
from simulators import fit

LAWS = {"polynomial": lambda n: 0.1 * n**-3.0, "exponential": lambda n: 0.1 * np.exp(-0.5 * n)}


def generate_noisy_rows(law, sizes, noise, seed):
    errors = noise * np.random.default_rng(seed).standard_normal(len(sizes))
    values = [LAWS[law](n) * np.exp(error) for n, error in zip(sizes, errors, strict=True)]
    return [{"N": n, "variance": v, "standard_error": noise * v} for n, v in zip(sizes, values, strict=True)]


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("sizes", [range(1, 7), range(1, 9), range(2, 10), range(2, 15), range(10, 200, 10)])
def test_noiseless_law_is_identified_with_its_exponent(law, sizes):
    [series_fit] = fit([{"N": n, "variance": LAWS[law](n)} for n in sizes])
    assert series_fit.verdict == law
    assert (series_fit.whole.c if law == "polynomial" else series_fit.whole.a) == pytest.approx(
        3 if law == "polynomial" else 0.5
    )


@pytest.mark.parametrize("law", LAWS)
def test_noisy_laws_are_never_misclassified_and_intervals_cover(law):
    fits = [fit(generate_noisy_rows(law, range(2, 13), 0.05, seed))[0] for seed in range(100)]
    assert {series_fit.verdict for series_fit in fits} <= {law, "inconclusive"}
    assert sum(series_fit.verdict == law for series_fit in fits) >= 85
    true_value, name = (3, "c_interval") if law == "polynomial" else (0.5, "a_interval")
    assert sum(low < true_value < high for low, high in (getattr(series_fit.whole, name) for series_fit in fits)) >= 88


@pytest.mark.parametrize(
    ("c", "a", "status"),
    [
        (2, 0.25, "interpolated"),
        (0.5, 1, "extrapolated_below"),
        (3, 0.01, "extrapolated_above"),
        (2, 0, "unidentified"),
    ],
)
def test_crossover_has_expected_status_and_scale(c, a, status):
    crossover = fit([{"N": n, "variance": n**-c * np.exp(-a * n)} for n in range(2, 16)])[0].crossover
    assert (crossover.status, crossover.scale) == (status, pytest.approx(c / a) if a else None)


def test_too_few_points_or_no_decay_is_inconclusive():
    assert "too few" in fit(generate_noisy_rows("polynomial", range(2, 7), 0.01, 0))[0].reason
    assert fit([{"N": 2, "variance": 1}])[0].verdict == "inconclusive"
    assert fit([{"N": n, "variance": n} for n in range(1, 12)])[0].reason == "no clear decay"


def test_exact_tables_fit_their_known_laws(run_cli):
    Path("exact.csv").write_text(
        run_cli("table", "--photons", "20..400:20", "--observable", "n0", "--format", "csv").stdout
    )
    data = json.loads(run_cli("fit", "exact.csv", "--format", "json").stdout)
    assert [series_fit["verdict"] for series_fit in data] == ["polynomial", "exponential", "exponential"]
    assert data[0]["c"] == pytest.approx(1, abs=0.01)
    assert data[2]["a"] == pytest.approx(np.log(729 / 64), abs=0.01)  # these values underflow a float
    assert fit(rt.table(photons="2..20", observable="n0", postselect="fock"))[0].verdict == "polynomial"


def build_csv_text(header="N,variance", row="{n},{v}", preamble="", newline="\n"):
    rows = [row.format(n=n, v=1 / n**2, square=n**2, comma=str(1 / n**2).replace(".", ",")) for n in range(2, 12)]
    return preamble + newline.join([header, *rows, ""])


@pytest.mark.parametrize(
    "text",
    [
        build_csv_text(preamble="\ufeff", newline="\r\n"),
        build_csv_text("Qubits;Variance", "{n};{comma}"),
        build_csv_text("photons\tvariance\tnote", "{n}.0\t{v:.15E}\t"),
        build_csv_text('"N", "Variance"', '"{n}", "{v}"', preamble="Variance against N,\n,\n", newline="\n\n"),
        build_csv_text("variance,n,", "1/{square},{n},"),
    ],
)
def test_reads_spreadsheet_csv_dialects(run_cli, text):
    Path("data.csv").write_bytes(text.encode())
    [data] = json.loads(run_cli("fit", "data.csv", "--format", "json").stdout)
    assert (data["points"], data["verdict"], data["c"]) == (10, "polynomial", pytest.approx(2))


def test_equivalent_labels_form_one_series():
    rows = [{"series": name, "N": n, "variance": 1 / n} for n, name in enumerate(["Été", " été", "E\u0301te\u0301"], 1)]
    assert [series_fit.series.name for series_fit in fit(rows)] == ["Été"]


@pytest.mark.parametrize("line", ["12,0", "12,-0.1", "12,", "12,NaN", "12,#DIV/0!", "12,0,5", "3,0.1", "2.5,0.1"])
def test_invalid_row_error_gives_row_number(run_cli, line):
    Path("data.csv").write_text(build_csv_text() + line)
    result = run_cli("fit", "data.csv")
    assert (result.exit_code, "row 12" in result.stderr.lower()) == (2, True)


def test_truncation_test_detects_dependence_on_first_point():
    # An exponential with a first point six times too high is nearer to a power law, but only with that point.
    [series_fit] = fit([{"N": n, "variance": np.exp(-0.3 * n) * (6 if n == 1 else 1)} for n in range(1, 9)])
    assert (series_fit.votes["global"], series_fit.votes["truncation"]) == ("polynomial", "inconclusive")
    assert [comparison.favours for comparison in series_fit.truncations] == ["polynomial", "exponential", "exponential"]


def test_intervals_cover_with_few_points_and_no_standard_errors():
    # Five points leave two degrees of freedom, where 1.96 standard errors would cover only 81%.
    tables = (generate_noisy_rows("polynomial", range(2, 7), 0.05, seed) for seed in range(300))
    fits = [fit([{"N": row["N"], "variance": row["variance"]} for row in table])[0] for table in tables]
    assert np.mean([series_fit.whole.c_interval[0] < 3 < series_fit.whole.c_interval[1] for series_fit in fits]) > 0.9
