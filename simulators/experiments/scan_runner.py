"""The `scan` function, which estimates V(N) for each subspace, initialisation and size, with checkpoints."""

from __future__ import annotations

import time
from collections.abc import Iterable
from itertools import islice, product
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from reptheory.errors import InputError
from reptheory.parsing.angle_input import expand_angle_ranges
from reptheory.parsing.exact_numbers import parse_integer
from reptheory.parsing.input_types import PostselectionsLike, SizeLike, SizesLike
from reptheory.parsing.postselection_parser import parse_postselections
from reptheory.parsing.size_input import expand_size_range
from reptheory.rendering.progress import create_weighted_progress_bar
from simulators.experiments.mesh_experiment import MeshExperiment
from simulators.experiments.qubit_experiment import QubitExperiment
from simulators.experiments.scan_file import ScanFile, format_row_name
from simulators.experiments.scan_report import Scan
from simulators.experiments.variance_estimator import (
    MIN_SCAN_SAMPLES,
    GradientExperiment,
    RowEstimate,
    ScanFields,
    VarianceAccumulator,
    compute_chunk_size,
    run_chunk,
)
from simulators.sample_statistics import parse_sample_count
from simulators.worker_pool import WorkerPool, open_worker_pool

if TYPE_CHECKING:
    from distributed import Client

DEFAULT_QUBIT_DEPTH = 120
CHECKPOINT_INTERVAL_SECONDS = 1.0


def scan(
    *,
    photons: SizesLike | None = None,
    postselect: PostselectionsLike | None = None,
    init: str | Iterable[str] | None = None,
    target: str | None = None,
    mixing: float | None = None,
    loss_function: str | None = None,
    qubits: SizesLike | None = None,
    depth: SizesLike | None = None,
    samples: SizeLike = 3000,
    seed: SizeLike = 0,
    out: str | PathLike[str] | None = None,
    workers: SizeLike | None = None,
    scheduler: str | Client | None = None,
    progress: bool = False,
) -> Scan:
    """Estimate the gradient variance V of meshes (`photons`) or of the qubit control (`qubits`, `depth`).

    Sizes take ranges such as 2..7, and each subspace, `init` and size gives one row. `workers` sets how many
    cores are used, and `scheduler` is the address of a Dask cluster, or a Dask `Client`, which stays open.

    With `out`, results are saved as they finish, and rows that the file already holds are not computed again.

    Parameters
    ----------
    photons : int, range or str, optional
        The photon numbers N of the mesh experiment.
    postselect : str or list of str, optional
        The subspaces: fock, unbunched, dual_rail or rails:q.
    init : str or list of str, optional
        The distributions of the angles: uniform (the default), beta, haar, arcsin, uniform(a,b) or normal(centre,sd).
    target : str, optional
        The target distribution: circuit (the default) or random.
    mixing : float, optional
        The weight of the uniform distribution that is mixed into both distributions. The default is 0.001.
    loss_function : str, optional
        The loss: bhattacharyya (the default), squared_error, kl_divergence or total_variation.
    qubits, depth : int, range or str, optional
        The sizes of the qubit control, instead of the six arguments above. The default depth is 120.
    samples : int
        The number of random circuits per row.
    seed : int
        The seed of the random number generator.
    out : path, optional
        The CSV file to save to and to resume from.
    workers : int, optional
        The maximum number of concurrent tasks. The result does not depend on it.
    scheduler : str or distributed.Client, optional
        The Dask cluster to run on.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    Scan
        The estimate of V and its standard error for each row.

    Raises
    ------
    InputError
        If mesh and qubit arguments are combined, or `out` holds a scan with other settings.
    TooLargeError
        If one worker needs more than the available memory.

    Examples
    --------
    >>> row = scan(photons=2, postselect="fock", samples=20_000).data()[0]
    >>> 0.013 < row["variance"] < 0.014
    True
    """
    has_mesh_options = bool(postselect or init) or any(x is not None for x in (target, mixing, loss_function))
    if photons is not None and qubits is None and depth is None:
        experiments = _build_mesh_experiments(photons, postselect, init, target, mixing, loss_function)
    elif qubits is not None and photons is None and not has_mesh_options:
        experiments = _build_qubit_experiments(qubits, DEFAULT_QUBIT_DEPTH if depth is None else depth)
    else:
        raise InputError(
            "A scan is either of meshes or of the qubit control. Give `photons='2..6'`, or give `qubits='5..12'` with"
            " `depth` and none of the mesh options."
        )
    experiments = list(dict.fromkeys(experiments))
    samples, seed = parse_sample_count(samples, MIN_SCAN_SAMPLES), parse_integer(seed, "The seed")
    settings: ScanFields = {"samples": samples, "seed": seed, **experiments[0].settings}
    scan_file = None if out is None else ScanFile(Path(out), list(experiments[0].row_key), settings)
    estimates = scan_file.read_finished_rows() if scan_file else {}
    if pending_experiments := [
        experiment for experiment in experiments if format_row_name(experiment.row_key) not in estimates
    ]:
        if scan_file:
            scan_file.validate_writable()
        checkpoints = scan_file.read_checkpoints() if scan_file else {}
        pending_rows = [
            _PendingRow(experiment, samples, checkpoints.get(format_row_name(experiment.row_key)))
            for experiment in pending_experiments
        ]
        largest_experiment = max(pending_experiments, key=lambda experiment: experiment.bytes_per_worker)
        with open_worker_pool(
            largest_experiment.bytes_per_worker, largest_experiment.row_key, workers, scheduler
        ) as pool:
            estimates |= _run_pending_rows(pending_rows, seed, pool, scan_file, progress)
    keys = [experiment.row_key for experiment in experiments]
    return Scan(keys, [estimates[format_row_name(key)] for key in keys], settings)


def _build_mesh_experiments(
    photons: SizesLike,
    postselect: PostselectionsLike | None,
    init: str | Iterable[str] | None,
    target: str | None,
    mixing: float | None,
    loss_function: str | None,
) -> list[GradientExperiment]:
    """Return one experiment per subspace, initialisation and photon number. `init` may be comma-separated."""
    inits = expand_angle_ranges(init if isinstance(init, str) else init or MeshExperiment.init)
    target = MeshExperiment.target if target is None else target
    mixing = MeshExperiment.mixing if mixing is None else mixing
    loss_function = MeshExperiment.loss_function if loss_function is None else loss_function
    return [
        MeshExperiment(
            photons=size, postselect=rule, init=name, target=target, mixing=mixing, loss_function=loss_function
        )
        for rule, name, size in product(
            parse_postselections(postselect), inits, _parse_size_range(photons, "The number of photons", 1)
        )
    ]


def _build_qubit_experiments(qubits: SizesLike, depth: SizesLike) -> list[GradientExperiment]:
    sizes = product(_parse_size_range(depth, "The depth", 1), _parse_size_range(qubits, "The number of qubits", 2))
    return [QubitExperiment(qubits=qubit_count, depth=layer_count) for layer_count, qubit_count in sizes]


def _parse_size_range(value: SizesLike, description: str, minimum: int) -> list[int]:
    return [parse_integer(size, description, minimum) for size in expand_size_range(value)]


class _PendingRow(NamedTuple):
    """A row of the scan that still needs samples, with its checkpoint if it has one."""

    experiment: GradientExperiment
    sample_count: int
    checkpoint: VarianceAccumulator | None

    @property
    def chunk_starts(self) -> range:
        """The index of the first sample of each remaining chunk."""
        return range(
            self.checkpoint.sample_count if self.checkpoint else 0,
            self.sample_count,
            compute_chunk_size(self.experiment),
        )


def _run_pending_rows(
    pending_rows: list[_PendingRow], seed: int, pool: WorkerPool, scan_file: ScanFile | None, progress: bool
) -> dict[str, RowEstimate]:
    """Run the remaining chunks, and merge them in order so that rounding does not depend on timing."""
    tasks = (
        (row.experiment, seed, start, min(row.chunk_starts.step, row.sample_count - start))
        for row in pending_rows
        for start in row.chunk_starts
    )
    chunks = pool.map(run_chunk, tasks)
    total_cost = sum(
        row.experiment.cost_per_sample * (row.sample_count - row.chunk_starts.start) for row in pending_rows
    )
    estimates, last_save_time = {}, time.monotonic()
    with create_weighted_progress_bar(progress, total_cost, "scan", smoothing=0.05) as bar:
        for row in pending_rows:
            key, accumulator = row.experiment.row_key, row.checkpoint
            bar.set_description(" ".join(str(value) for name, value in key.items() if name != "modes"), refresh=False)
            for chunk in islice(chunks, len(row.chunk_starts)):
                accumulator = chunk if accumulator is None else accumulator + chunk
                bar.update(row.experiment.cost_per_sample * chunk.sample_count)
                if accumulator.sample_count == row.sample_count:
                    estimates[format_row_name(key)] = accumulator.estimate
                    if scan_file:
                        scan_file.save_finished_row(key, accumulator.estimate)
                elif scan_file and time.monotonic() - last_save_time >= CHECKPOINT_INTERVAL_SECONDS:
                    scan_file.save_checkpoint(key, accumulator)
                    last_save_time = time.monotonic()
    return estimates
