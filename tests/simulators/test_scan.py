import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import reptheory as rt
from simulators import MeshExperiment, fit, scan
from simulators.experiments.variance_estimator import VarianceAccumulator
from tests.helpers.csv_rows import read_csv_rows


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


# From an independent autodiff prototype, with its standard errors.
@pytest.mark.parametrize(
    ("rule", "photons", "variance", "error"),
    [
        ("fock", 2, 1.3443e-02, 5.8e-05), ("fock", 3, 3.8252e-03, 1.5e-05), ("unbunched", 3, 7.4158e-03, 3.4e-05),
        ("dual_rail", 3, 1.6055e-02, 1.1e-04), ("dual_rail", 8, 1.6272e-03, 2.1e-05),
        ("dual_rail", 12, 4.2993e-04, 4.7e-06),
    ],
)  # fmt: skip
def test_variances_match_reference_values(rule, photons, variance, error):
    (row,) = scan(photons=photons, postselect=rule, samples={12: 192, 8: 6000}.get(photons, 50_000)).data()
    assert abs(row["variance"] - variance) < 3 * np.hypot(error, row["standard_error"])


def test_variances_match_authors_notebook():
    # BP_QNN notebook in merlinquantum/reproduced_papers, good to about 10%.
    result = scan(photons=4, init="arcsin", target="random", mixing=0).data()
    assert [row["variance"] for row in result] == pytest.approx([1.484e-03, 3.209e-03, 7.717e-03], rel=0.1)


def test_merged_accumulators_match_sample_variance():
    gradients = np.random.default_rng(0).normal(3, [1, 2, 5], (100, 3))
    first, *others = map(VarianceAccumulator.from_gradients, np.split(gradients, [32, 64, 99]))
    assert sum(others, first).estimate.variance == pytest.approx(gradients.var(axis=0, ddof=1).mean())


def test_standard_error_matches_spread_over_seeds():
    experiment, estimates = MeshExperiment(photons=2, postselect="dual_rail", init="arcsin"), []
    for seed in range(400):
        first, *others = map(
            VarianceAccumulator.from_gradients, np.split(experiment.gradients(np.random.default_rng(seed), 320), 10)
        )
        estimates.append(sum(others, first).estimate)
    values, errors = np.transpose(estimates)
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(values.std(), rel=0.12)


def test_results_are_independent_of_workers_and_other_rows():
    baseline = scan(photons="2..3", init=["beta", "haar"], workers=1, seed=5).data()
    assert baseline == scan(photons="2..3", init="beta,haar", workers=3, seed=5).data()
    assert baseline[-1:] == scan(photons=3, postselect="dual_rail", init="haar", seed=5).data()
    assert baseline[-1:] != scan(photons=3, postselect="dual_rail", init="haar", seed=6).data()


def test_results_are_independent_of_random_target_batch_size(monkeypatch):
    expected = scan(photons=3, target="random", samples=100).data()
    monkeypatch.setattr("simulators.experiments.mesh_experiment._TARGET_WEIGHTS_PER_BATCH", 1)
    assert scan(photons=3, target="random", samples=100).data() == expected


def test_killed_scan_resumes_to_same_values(tmp_path):
    request, output_path = (
        {"photons": "2,5", "postselect": "fock", "samples": 30_000, "workers": 1},
        tmp_path / "scan.csv",
    )
    script = (
        "import simulators.experiments.scan_runner as s; s.CHECKPOINT_INTERVAL_SECONDS = 0; "
        f"s.scan(out={str(output_path)!r}, **{request!r})"
    )
    partial_path = Path(f"{output_path}.partial")
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        wait_until(lambda: output_path.exists() and "fock,uniform,5" in (read_text_or_empty(partial_path)))
        process.send_signal(signal.SIGKILL)
    assert [row["photons"] for row in read_csv_rows(output_path)] == ["2"]
    scan(out=output_path, **request)
    scan(out=tmp_path / "whole.csv", **request)
    assert output_path.read_text() == (tmp_path / "whole.csv").read_text()
    assert not partial_path.exists()


def read_text_or_empty(path):
    try:
        return path.read_text()
    except FileNotFoundError:
        return ""


def test_scan_extends_matching_file_and_preserves_other_files(run_cli, monkeypatch):
    arguments = ["scan", "--samples", 50, "--postselect", "fock", "--out", "a.csv"]
    assert run_cli(*arguments, "--photons", "2..3").exit_code == run_cli(*arguments, "--photons", "3..4").exit_code == 0
    assert [(row["photons"], row["seed"], row["format_version"]) for row in read_csv_rows("a.csv")] == [
        (n, "0", "1") for n in "234"
    ]
    original_bytes = Path("a.csv").read_bytes()
    for change in (["--seed", 1], ["--samples", 60], ["--mixing", 0], ["--target", "random"]):
        options = {"--samples": 50, "--postselect": "fock", "--out": "a.csv", "--photons": 5, change[0]: change[1]}
        result = run_cli("scan", *(word for pair in options.items() for word in pair))
        assert result.exit_code == 2 and f"was made with {change[0][2:]}" in result.stderr
    assert run_cli("scan", "--qubits", 3, "--out", "a.csv").exit_code == 2
    assert Path("a.csv").read_bytes() == original_bytes
    for contents in (b"my notes\n", b"\xff\xfe", original_bytes.replace(b",1\n", b",2\n")):
        Path("a.csv").write_bytes(contents)
        assert run_cli(*arguments, "--photons", 2).exit_code == 2
        assert Path("a.csv").read_bytes() == contents


def test_format_1_file_is_read_and_not_recomputed(tmp_path):
    output_path = tmp_path / "old.csv"
    output_path.write_text(
        "postselect,init,photons,modes,variance,standard_error,samples,seed,target,mixing,format_version\n"
        "fock,uniform,2,4,0.5,0.25,3000,0,circuit,0.001,1\n"
    )
    assert scan(photons=2, postselect="fock", out=output_path).estimates == [(0.5, 0.25)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--photons", "2..30"], "GB"), (["--photons", "2..5000"], "limit"), (["--photons", 0], "1 or more"),
        (["--photons", 2, "--init", "zeros"], "uniform"),
        (["--photons", 2, "--postselect", "[0]==1"], "does not support the postselection"),
        (["--photons", 2, "--mixing", "nan"], "below 1"), (["--photons", 2, "--samples", 1], "10 or more"),
        (["--photons", 2, "--seed", -1], "0 or more"), (["--qubits", 39], "GB"), ([], "--photons"),
    ],
)  # fmt: skip
def test_rejects_invalid_scan_before_writing(run_cli, arguments, message):
    result = run_cli("scan", *arguments, "--out", "a.csv")
    assert result.exit_code == 2 and message in result.stderr
    assert not list(Path().iterdir())


def test_dask_cluster_that_loses_worker_gives_same_values(tmp_path):
    import psutil
    from distributed import LocalCluster

    request, output_path, actual = (
        {"photons": "2,6", "postselect": "fock", "samples": 12_000},
        tmp_path / "dask.csv",
        [],
    )
    expected = scan(**request).data()
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        scan_thread = threading.Thread(
            target=lambda: actual.extend(scan(**request, out=output_path, scheduler=cluster.scheduler_address).data())
        )
        scan_thread.start()
        worker = cluster.workers[0]
        wait_until(lambda: output_path.exists() and cluster.scheduler.workers[worker.worker_address].processing)
        psutil.Process(worker.pid).kill()
        assert len(read_csv_rows(output_path)) == 1
        scan_thread.join(120)
        with pytest.raises(rt.TooLargeError):
            scan(photons=20, scheduler=cluster.scheduler_address)
    assert actual == expected


def test_deep_qubit_circuits_decay_exponentially():
    (result,) = fit(scan(qubits="3..10", depth=80, samples=200))
    assert set(result.votes.values()) == {"exponential"}
    assert result.whole.a == pytest.approx(np.log(2), rel=0.1)
