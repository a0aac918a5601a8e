"""Checks of a simulation's memory requirement against the available memory, including Linux cgroup limits."""

from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import psutil
from sympy import Rational

from reptheory.errors import TooLargeError
from reptheory.rendering.number_formatting import decimal_text

_UNCHECKED_BYTES = 1 << 24  # for smaller allocations, querying the memory can take longer than the computation
_CGROUP_MEMBERSHIP_FILE = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")


class _CgroupFiles(NamedTuple):
    """The names of the files in which one cgroup version reports a group's memory."""

    directory: str
    limit: str
    usage: str
    reclaimable_key: str
    """The key in memory.stat of the page cache that the kernel can reclaim."""


_CGROUP_FILES_BY_CONTROLLER = {
    "": _CgroupFiles("", "memory.max", "memory.current", "inactive_file"),
    "memory": _CgroupFiles("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def validate_memory(required_bytes: int, problem_sizes: Mapping[str, object]) -> None:
    """Raise TooLargeError if `required_bytes` exceeds the available memory. The message lists `problem_sizes`."""
    if required_bytes > _UNCHECKED_BYTES:
        compute_max_workers(required_bytes, problem_sizes, get_available_memory())


def compute_max_workers(required_bytes: int, problem_sizes: Mapping[str, object], available_bytes: int) -> int:
    """Return how many workers of `required_bytes` each fit in `available_bytes`.

    Raises TooLargeError, with `problem_sizes` in the message, if not even one fits.
    """
    if required_bytes > available_bytes:
        description = ", ".join(f"{name} {value}" for name, value in problem_sizes.items())
        raise TooLargeError(
            f"One worker would need {decimal_text(Rational(required_bytes, 10**9), 3)} GB for {description}, and"
            f" {available_bytes / 1e9:.3g} GB is free. Use smaller sizes."
        )
    return available_bytes // required_bytes


def get_available_memory() -> int:
    """Return the bytes that this process can still allocate, within the limits of its container or batch job."""
    return min([psutil.virtual_memory().available, *_iterate_cgroup_available_bytes()])


def _iterate_cgroup_available_bytes() -> Iterator[int]:
    """Yield the available bytes of each memory-limited cgroup that contains this process."""
    for line in _CGROUP_MEMBERSHIP_FILE.read_text().splitlines() if _CGROUP_MEMBERSHIP_FILE.exists() else []:
        _, controller, name = line.split(":", 2)
        if files := _CGROUP_FILES_BY_CONTROLLER.get(controller):
            process_group = PurePosixPath(name.lstrip("/"))
            for group in (process_group, *process_group.parents):  # the limits of ancestor groups apply too
                directory = _CGROUP_ROOT / files.directory / group
                try:
                    limit, usage = (int((directory / file).read_text()) for file in (files.limit, files.usage))
                    stat = dict(entry.split() for entry in (directory / "memory.stat").read_text().splitlines())
                except OSError, ValueError:  # containers hide the host's groups; an unset limit reads "max"
                    continue
                yield max(0, limit - usage + int(stat.get(files.reclaimable_key, 0)))
