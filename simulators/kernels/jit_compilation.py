"""Numba compilation and caching of kernels. Every kernel must be defined in this directory."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numba

# No fast-math flags: with them, freshly compiled and cached code round differently.
_NUMBA_OPTIONS = {"nogil": True, "error_model": "numpy"}
_SOURCE_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


def compile_kernel[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Compile `function` at its first call, and cache the machine code on disk if a cache directory is writable.

    The machine code includes the callees, but Numba checks only the function's own file for changes. Numba
    names a cache entry after the function, so a digest of this directory's sources is appended to the name.
    """
    function.__qualname__ += f"_{_SOURCE_DIGEST.hexdigest()[:12]}"
    try:
        return numba.njit(cache=True, **_NUMBA_OPTIONS)(function)
    except RuntimeError:  # neither the package directory nor the user's cache directory is writable
        return numba.njit(**_NUMBA_OPTIONS)(function)
