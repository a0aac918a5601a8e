"""A pool of local threads or Dask workers that returns results in the order of submission."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numba

from reptheory.errors import InputError, RunError, quote_value
from reptheory.parsing.exact_numbers import parse_integer
from simulators.memory import compute_max_workers, get_available_memory

if TYPE_CHECKING:
    from distributed import Client

_TASKS_PER_WORKER = 4
_CONNECT_TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class WorkerPool:
    """An executor with a bounded number of pending tasks."""

    executor: Executor
    max_pending_tasks: int
    """The number of tasks that are submitted before the first result is awaited."""

    def map[T](self, function: Callable[..., T], tasks: Iterable[tuple[object, ...]]) -> Iterator[T]:
        """Yield the function's result for each tuple of arguments, in order."""
        pending: deque[Future[T]] = deque()
        for task in tasks:
            pending.append(self.executor.submit(function, *task))
            if len(pending) >= self.max_pending_tasks:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def open_worker_pool(
    bytes_per_worker: int,
    problem_sizes: Mapping[str, object],
    workers: object = None,
    scheduler: str | Client | None = None,
) -> AbstractContextManager[WorkerPool]:
    """Return a context manager that provides a `WorkerPool`.

    Parameters
    ----------
    bytes_per_worker : int
        The memory that one task needs. TooLargeError is raised if a worker has less.
    problem_sizes : mapping
        The sizes to name in that error.
    workers : int, optional
        The maximum number of concurrent tasks. By default, all the cores that memory allows are used.
    scheduler : str or distributed.Client, optional
        The Dask cluster to use instead of local threads.
    """
    max_workers = None if workers is None else parse_integer(workers, "`workers`", 1)
    return (
        _open_thread_pool(bytes_per_worker, problem_sizes, max_workers)
        if scheduler is None
        else _open_dask_pool(bytes_per_worker, problem_sizes, max_workers, scheduler)
    )


@contextmanager
def _open_thread_pool(
    bytes_per_worker: int, problem_sizes: Mapping[str, object], max_workers: int | None
) -> Iterator[WorkerPool]:
    """Provide a pool of local threads, as many as `max_workers` and the available memory allow."""
    thread_count = min(
        max_workers or max(1, numba.config.NUMBA_NUM_THREADS),
        compute_max_workers(bytes_per_worker, problem_sizes, get_available_memory()),
    )
    executor = ThreadPoolExecutor(thread_count)  # the kernels release the GIL
    try:
        yield WorkerPool(executor, _TASKS_PER_WORKER * thread_count)
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def _open_dask_pool(
    bytes_per_worker: int, problem_sizes: Mapping[str, object], max_workers: int | None, scheduler: str | Client
) -> Iterator[WorkerPool]:
    """Provide a pool on a Dask cluster, and convert a lost connection or a dying worker into RunError."""
    with _suppress_dask_logs(), _connect_to_scheduler(scheduler) as client:
        from distributed import KilledWorker
        from distributed.comm import CommClosedError

        address = client.scheduler.address
        try:
            worker_resources = client.run(
                lambda dask_worker: (dask_worker.memory_manager.memory_limit, dask_worker.state.nthreads)
            )
            if not worker_resources:
                raise InputError(f"The Dask cluster at {address} has no workers. Start one with `dask worker ADDRESS`.")
            for memory_limit, thread_count in worker_resources.values():
                if memory_limit:
                    compute_max_workers(bytes_per_worker, problem_sizes, memory_limit // thread_count)
            max_pending_tasks = max_workers or _TASKS_PER_WORKER * sum(
                thread_count for _, thread_count in worker_resources.values()
            )
            yield WorkerPool(client.get_executor(pure=False), max_pending_tasks)
        except Exception as error:
            # The exception type of a lost connection depends on the call that it interrupts.
            if client.status == "running" and not isinstance(error, CancelledError | CommClosedError | KilledWorker):
                raise
            cause = "its workers keep dying" if isinstance(error, KilledWorker) else "its scheduler was lost"
            raise RunError(
                f"The Dask cluster at {address} failed: {cause}. Run the scan again; with `out`, it resumes."
            ) from error


def _connect_to_scheduler(scheduler: str | Client) -> AbstractContextManager[Client]:
    """Return a client for a `with` block, which closes it only if it was created here."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("`scheduler` needs Dask. Install it with: pip install distributed") from None
    if isinstance(scheduler, Client):
        if scheduler.asynchronous or scheduler.status != "running":
            status = "asynchronous" if scheduler.asynchronous else scheduler.status
            raise InputError(f"The Dask client in `scheduler` is {status}. Pass a running, synchronous Client.")
        return nullcontext(scheduler)
    try:
        return Client(scheduler, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except TypeError:
        raise InputError(
            f"`scheduler` is {quote_value(scheduler)}, but it must be a Dask Client or an address."
        ) from None
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {quote_value(scheduler)} ({error}). Check the address."
        ) from None


@contextmanager
def _suppress_dask_logs() -> Iterator[None]:
    """Suppress the tracebacks that Dask logs for a lost connection, which the caller receives as one error."""
    loggers = [logging.getLogger(name) for name in ("distributed.client", "distributed.batched", "tornado.application")]

    def reject_record(record: logging.LogRecord) -> bool:
        return False

    for logger in loggers:
        logger.addFilter(reject_record)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(reject_record)
