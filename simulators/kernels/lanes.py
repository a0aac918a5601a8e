"""The SIMD layout of the kernels' arrays: eight samples per vector, one in each lane.

All samples make the same memory accesses, so the kernels process a group of eight at once. Lanes never
interact, so a result does not depend on the other samples of its group. Real values are arrays of shape
(count, LANE_COUNT), and complex values (count, 2, LANE_COUNT). `simd.py` defines their arithmetic.
"""

import math

import numpy as np

LANE_COUNT = 8
COMPLEX_VECTOR_BYTES = 16 * LANE_COUNT
MAX_SCALAR_SAMPLES = 2
"""Batches up to this size are faster one sample at a time than in mostly unused lanes."""

Array = np.ndarray


def allocate_aligned(*shape: int) -> Array:
    """Return an uninitialised array of shape (*shape, LANE_COUNT), aligned so that no vector spans two cache lines."""
    size = math.prod(shape) * LANE_COUNT
    buffer = np.empty(size + LANE_COUNT)
    start = -buffer.ctypes.data % (8 * LANE_COUNT) // 8
    return buffer[start : start + size].reshape(*shape, LANE_COUNT)


def pack_samples(samples: Array) -> Array:
    """Convert shape (samples, count) to (groups, count, LANE_COUNT), or to (groups, count, 2, LANE_COUNT) if complex.

    The last group is padded with copies of the last sample.
    """
    if padding := -len(samples) % LANE_COUNT:
        samples = samples[np.minimum(np.arange(len(samples) + padding), len(samples) - 1)]
    values = np.ascontiguousarray(samples)[..., None].view(float) if np.iscomplexobj(samples) else samples
    packed = allocate_aligned(len(values) // LANE_COUNT, *values.shape[1:])
    packed[:] = values.reshape(len(packed), LANE_COUNT, *values.shape[1:]).transpose(0, *range(2, packed.ndim), 1)
    return packed


def unpack_samples(groups: Array, sample_count: int) -> Array:
    """Invert `pack_samples`, and return the first `sample_count` samples."""
    by_sample = np.ascontiguousarray(groups.transpose(0, -1, *range(1, groups.ndim - 1)))
    values = by_sample.reshape(len(groups) * LANE_COUNT, *groups.shape[1:-1])[:sample_count]
    is_complex = groups.ndim == 4
    return values.view(complex)[..., 0] if is_complex else values
