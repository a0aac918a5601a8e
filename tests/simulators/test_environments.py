"""The simulator in restricted environments: limited memory or threads, read-only directories, a failing cluster."""

import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import reptheory as rt
import simulators
from simulators import memory, scan
from simulators.experiments import scan_runner

PACKAGE_DIRECTORY = Path(simulators.__file__).parent
SPLITTER_SCRIPT = "import simulators as s; print(abs(s.Mesh(2).unitaries([[1.0, 0.0]])[0, 0, 0]))"


@pytest.fixture
def package_copy(tmp_path):
    """Copy the package, and return its kernel directory and a function that runs a script against the copy."""
    shutil.copytree(PACKAGE_DIRECTORY, tmp_path / "simulators", ignore=shutil.ignore_patterns("__pycache__"))
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}

    def run_script(code, **environment):
        environment = inherited | {"PYTHONPATH": str(PACKAGE_DIRECTORY.parent)} | environment
        return float(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment))

    return tmp_path / "simulators" / "kernels", run_script


def test_edit_to_kernel_dependency_invalidates_cache(package_copy):
    kernel_directory, run_script = package_copy
    assert run_script(SPLITTER_SCRIPT) == pytest.approx(0.8775825619)  # cos(1/2)
    assert list(kernel_directory.glob("__pycache__/mesh.propagate*.nbi"))
    source = kernel_directory / "simd.py"
    source.write_text(source.read_text().replace("lambda builder, x: x[:1]", "lambda builder, x: x[-1:]"))
    assert run_script(SPLITTER_SCRIPT) == pytest.approx(
        0.4794255386
    )  # sin(1/2), now that `real` gives the imaginary part


def test_every_kernel_is_in_directory_that_keys_cache():
    assert {
        path.parent.name for path in PACKAGE_DIRECTORY.rglob("*.py") if "@compile_kernel" in path.read_text("utf-8")
    } == {"kernels"}


def test_kernels_run_without_writable_cache(package_copy):
    kernel_directory, run_script = package_copy
    blocked = kernel_directory / "__pycache__"
    blocked.touch()  # a file at the directory's path blocks writes even for root
    assert run_script(SPLITTER_SCRIPT, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == pytest.approx(0.8775825619)


@pytest.mark.parametrize(
    ("membership", "directory", "files"),
    [
        ("0::/job/step", "job", ("memory.max", "memory.current", "inactive_file")),
        ("4:memory:/host/abc", "memory", ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")),
    ],
)
def test_respects_cgroup_memory_limit(tmp_path, monkeypatch, membership, directory, files):
    limit, usage, cached = files
    contents = {
        "cgroup": f"1:cpu:/\n{membership}",
        f"{directory}/{limit}": 90_000_000,
        f"{directory}/{usage}": 80_000_000,
        f"{directory}/memory.stat": f"anon 1\n{cached} 30000000",
        f"{directory}/step/{limit}": "max",
    }
    (tmp_path / directory / "step").mkdir(parents=True)
    for name, text in contents.items():
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "_CGROUP_MEMBERSHIP_FILE", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    with pytest.raises(rt.TooLargeError, match=r"0\.04 GB is free"):
        scan(photons=12, postselect="unbunched")


@pytest.mark.parametrize(("workers", "expected"), [(None, 3), (1, 1)])
def test_numba_num_threads_is_default_worker_count(monkeypatch, workers, expected):
    threads, barrier, run_chunk = set(), threading.Barrier(expected, timeout=30), scan_runner.run_chunk

    def record_thread(*task):
        threads.add(threading.get_ident())
        barrier.wait()
        return run_chunk(*task)

    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 3)
    monkeypatch.setattr(scan_runner, "run_chunk", record_thread)
    scan(photons="1..2", samples=10, workers=workers)
    assert len(threads) == expected


CLUSTER_SCRIPT = """
import sys, distributed
cluster = distributed.LocalCluster(
    n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
)
print(cluster.scheduler_address, flush=True)
sys.stdin.read()
"""


def test_lost_scheduler_exits_with_status_4_and_one_line(tmp_path):
    output_path, pipe = tmp_path / "scan.csv", subprocess.PIPE
    arguments = [
        "scan",
        "--photons",
        "1,7",
        "--postselect",
        "fock",
        "--samples",
        "50000",
        "--out",
        output_path,
        "--workers",
        "2",
    ]
    with subprocess.Popen([sys.executable, "-c", CLUSTER_SCRIPT], stdin=pipe, stdout=pipe, text=True) as cluster:
        command = [sys.executable, "-m", "reptheory", *arguments, "--scheduler", cluster.stdout.readline().strip()]
        with subprocess.Popen(command, stderr=pipe, text=True) as process:
            try:
                while not output_path.exists() and process.poll() is None:
                    time.sleep(0.01)
                cluster.kill()
                errors = process.communicate(timeout=60)[1]
            finally:
                process.kill()
    lines = [line for line in errors.splitlines() if line.strip() and "%|" not in line]  # without the progress bar
    assert (process.returncode, len(lines)) == (4, 1), errors
    assert "scheduler was lost" in lines[0] and len(output_path.read_text().splitlines()) == 2
