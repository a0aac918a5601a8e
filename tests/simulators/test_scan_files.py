"""Files of `scan`. Those in data/format1 were written by release 0.1.0, and must never be regenerated."""

import csv
import os
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import reptheory as rt
from simulators import scan
from simulators.experiments import scan_runner
from tests.helpers.paths import FORMAT_1_DIRECTORY

REQUESTS = {
    "mesh": {"photons": "2..3", "postselect": ["fock", "dual_rail"], "init": "haar", "samples": 2500, "seed": 3},
    "qubits": {"qubits": "2..3", "depth": 4, "samples": 2500, "seed": 3},
}


@pytest.fixture
def scan_directory(tmp_path):
    return shutil.copytree(FORMAT_1_DIRECTORY, tmp_path / "scans")


@pytest.fixture
def chunk_starts(monkeypatch):
    """Record the index of the first sample of each chunk that runs."""
    starts, run_chunk = [], scan_runner.run_chunk
    monkeypatch.setattr(scan_runner, "run_chunk", lambda *task: starts.append(task[2]) or run_chunk(*task))
    return starts


def read_estimates(path):
    with open(path, newline="") as file:
        return [(float(row["variance"]), float(row["standard_error"])) for row in csv.DictReader(file)]


def approximate_pairs(pairs):
    return [pytest.approx(pair, rel=1e-12) for pair in pairs]  # the last digits depend on the CPU


@pytest.mark.parametrize("kind", REQUESTS)
def test_finished_format_1_file_is_read_completely(scan_directory, chunk_starts, kind):
    output_path = scan_directory / f"{kind}.csv"
    assert scan(**REQUESTS[kind], out=output_path).estimates == read_estimates(FORMAT_1_DIRECTORY / output_path.name)
    assert (chunk_starts, output_path.read_bytes()) == ([], (FORMAT_1_DIRECTORY / output_path.name).read_bytes())


@pytest.mark.parametrize(("kind", "new_row_count"), [("mesh", 2), ("qubits", 0)])
def test_partial_format_1_file_resumes_to_released_values(scan_directory, chunk_starts, kind, new_row_count):
    output_path = scan_directory / f"{kind}-interrupted.csv"
    assert scan(**REQUESTS[kind], out=output_path, workers=1).estimates == approximate_pairs(
        read_estimates(FORMAT_1_DIRECTORY / f"{kind}.csv")
    )
    assert chunk_starts == [1024, 2048] + [0, 1024, 2048] * new_row_count
    assert output_path.read_bytes().startswith((FORMAT_1_DIRECTORY / output_path.name).read_bytes())
    assert read_estimates(output_path) == approximate_pairs(read_estimates(FORMAT_1_DIRECTORY / f"{kind}.csv"))
    assert not Path(f"{output_path}.partial").exists()


def add_note_column(text):
    header, *rows = text.splitlines()
    return "\n".join([f"Note,{header}", *(f'"déjà vu, à revoir",{row}' for row in rows), ""])


@pytest.mark.parametrize(
    ("resave", "encoding"),
    [
        (lambda text: text + ",,,,,,,,,,\n", "utf-8"),
        (lambda text: text.rstrip(), "utf-8"),
        (lambda text: text.replace(",", ";").replace(".", ",").replace("\n", "\r\n"), "utf-8-sig"),
        (lambda text: text.replace(",", "\t"), "utf-16"),
        (lambda text: text.replace(",2500,", ',"2,500",').replace("0.001,1", "1.00E-03,1.0"), "utf-8"),
        (lambda text: text.replace("fock,haar,2", "Fock ,haar,2.0").replace("variance", "Variance"), "utf-8"),
        (lambda text: f"My scan\n\n{text}Total,,10,20,0.06,,,,,,\nchecked on Monday\n", "utf-8"),
        (lambda text: "".join(",".join(line.split(",")[::-1]) + "\n" for line in text.splitlines()), "utf-8"),
        (add_note_column, "utf-8"),
        (add_note_column, "cp1252"),
        (lambda text: add_note_column(text).replace(",", " "), "utf-8"),
        (lambda text: f"Zależność, ťaživý\n{text}", "cp1250"),
    ],
)
def test_scan_resumes_from_file_saved_by_spreadsheet(scan_directory, chunk_starts, resave, encoding):
    output_path, extended_request = scan_directory / "mesh.csv", REQUESTS["mesh"] | {"photons": "1..3"}
    text = resave(output_path.read_text())
    output_path.write_bytes(text.encode(encoding))
    estimates = scan(**extended_request, out=output_path).estimates
    assert estimates[1:3] + estimates[4:] == read_estimates(FORMAT_1_DIRECTORY / "mesh.csv")
    assert output_path.read_bytes().startswith(text.rstrip(",\n").encode(encoding))
    assert scan(**extended_request, out=output_path).estimates == estimates
    assert chunk_starts.count(0) == 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.011458369315415178", "#REF!", "row 2 of mesh.csv, variance"),
        ("fock,haar,3", ",haar,3", "row 3 of mesh.csv, postselect is missing"),
        ("haar,3,6", "haar,2,4", "again in row 3"),
        ("seed", "sown", "no column seed"),
    ],
)
def test_rejects_damaged_file_and_leaves_it_unchanged(scan_directory, old, new, message):
    output_path = scan_directory / "mesh.csv"
    output_path.write_text(text := output_path.read_text().replace(old, new))
    with pytest.raises(rt.InputError, match=message):
        scan(**REQUESTS["mesh"], out=output_path)
    assert output_path.read_text() == text


def test_concurrent_scans_on_one_file_keep_every_row(tmp_path):
    def run_scan(init, output_path=tmp_path / "scan.csv"):
        return scan(photons="1..4", init=init, samples=10, workers=1, out=output_path).estimates

    inits = ["uniform", "beta", "haar", "arcsin", "uniform"]
    with ThreadPoolExecutor(len(inits)) as pool:
        list(pool.map(run_scan, inits))
    assert sorted(read_estimates(tmp_path / "scan.csv")) == sorted(run_scan(inits, output_path=None))
    assert os.listdir(tmp_path) == ["scan.csv"]


def test_rewrite_preserves_permissions_and_symlinks(scan_directory):
    (scan_directory / "mesh.csv").chmod(0o640)
    (scan_directory / "link.csv").symlink_to("mesh.csv")
    scan(**REQUESTS["mesh"] | {"photons": 1}, out=scan_directory / "link.csv")
    assert (
        stat.S_IMODE((scan_directory / "mesh.csv").stat().st_mode),
        len(read_estimates(scan_directory / "mesh.csv")),
    ) == (0o640, 6)


def test_full_disk_leaves_file_unchanged_and_no_temporary_file(run_cli, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(28, "No space left on device")

    arguments = ["scan", "--samples", 10, "--out", "a.csv", "--photons"]
    run_cli(*arguments, 1)
    original_bytes = Path("a.csv").read_bytes()
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    result = run_cli(*arguments, 2)
    assert (result.exit_code, result.stderr) == (4, "Error: [Errno 28] No space left on device\n")
    assert (os.listdir(), Path("a.csv").read_bytes()) == (["a.csv"], original_bytes)
