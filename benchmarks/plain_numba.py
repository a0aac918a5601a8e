"""Time the amplitude kernel against the same recursion in plain Numba, which is what `kernels/simd.py` must beat.

The plain version has the same index tables, with samples on the innermost axis and real and imaginary parts apart, so
that Numba can vectorise its inner loops. It gets every advantage: a width that is known when it compiles, unsigned
indices, fast-math, aligned arrays, and the best of several widths. A gradient is two forward passes and a backward one.
"""

import time
from collections.abc import Callable
from typing import NamedTuple

import numba
import numpy as np
from timing import format_duration

from reptheory.parsing.postselection_parser import parse_postselection
from simulators.kernels import amplitudes, lanes
from simulators.kernels.layer_tables import LayerTables, build_layer_tables

WIDTHS = (8, 16, 32, 64)
CASES = [("fock", 4), ("fock", 7), ("unbunched", 4), ("unbunched", 8), ("dual_rail", 4), ("dual_rail", 11)]


class Kernel(NamedTuple):
    """The forward and backward passes, on `width` samples at a time."""

    width: int
    forward: Callable[..., None]
    backward: Callable[..., None]


def build_plain_kernel(width: int) -> Kernel:
    """Return the passes in plain Numba. Arrays are flat: value x has `width` real parts, then the imaginary ones."""
    compiled = numba.njit(fastmath=True, error_model="numpy", nogil=True)
    inlined = numba.njit(fastmath=True, error_model="numpy", inline="always")
    index, lane_count, stride = np.uint64, np.uint64(width), np.uint64(2 * width)

    @inlined
    def add_product(total, columns, column, nodes, parent, weight):
        u, x = index(column) * stride, index(parent) * stride
        for s in range(lane_count):
            re, im = nodes[x + s] * weight, nodes[x + lane_count + s] * weight
            u_re, u_im = columns[u + s], columns[u + lane_count + s]
            total[s] += u_re * re - u_im * im
            total[lane_count + s] += u_re * im + u_im * re

    @inlined
    def add_adjoint_terms(total, columns, gradient, column, nodes, node_index, child, weight):
        u, x, y = index(column) * stride, index(node_index) * stride, index(child) * stride
        for s in range(lane_count):
            re, im = nodes[y + s] * weight, nodes[y + lane_count + s] * weight
            u_re, u_im, x_re, x_im = (
                columns[u + s],
                columns[u + lane_count + s],
                nodes[x + s],
                nodes[x + lane_count + s],
            )
            total[s] += u_re * re + u_im * im
            total[lane_count + s] += u_re * im - u_im * re
            gradient[u + s] += x_re * re + x_im * im
            gradient[u + lane_count + s] += x_re * im - x_im * re

    @inlined
    def store_and_reset(total, nodes, node):
        for s in range(stride):
            nodes[index(node) * stride + s] = total[s]
            total[s] = 0.0

    @compiled
    def forward(layers, columns, nodes):
        left, right, offset, total = layers.left, layers.right, layers.offset, np.zeros(2 * width)
        nodes[:width], nodes[width : 2 * width] = 1.0, 0.0
        for k in range(1, layers.photons + 1):
            column = (k - 1) * layers.modes
            for a in range(k + 1):
                b = k - a
                size, parent_row_size = (
                    right.layer_offsets[b + 1] - right.layer_offsets[b],
                    right.layer_offsets[b] - right.layer_offsets[max(b - 1, 0)],
                )
                right_first = right.parents.offsets[right.layer_offsets[b] :]
                for i in range(left.layer_offsets[a + 1] - left.layer_offsets[a]):
                    row, left_parent_offset, right_offset = (
                        offset[a, b] + i * size,
                        offset[a - 1, b],
                        offset[a, b - 1] + i * parent_row_size,
                    )
                    first, last = (
                        left.parents.offsets[left.layer_offsets[a] + i],
                        left.parents.offsets[left.layer_offsets[a] + i + 1],
                    )
                    for j in range(size):
                        for e in range(first, last):
                            parent = left_parent_offset + left.parents.neighbour[e] * size + j
                            add_product(
                                total, columns, column + left.parents.mode[e], nodes, parent, left.parents.weight[e]
                            )
                        for e in range(right_first[j], right_first[j + 1]):
                            parent, weight = right_offset + right.parents.neighbour[e], right.parents.weight[e]
                            add_product(total, columns, column + right.parents.mode[e], nodes, parent, weight)
                        store_and_reset(total, nodes, row + j)

    @compiled
    def backward(layers, columns, nodes, gradient):
        left, right, offset, total = layers.left, layers.right, layers.offset, np.zeros(2 * width)
        gradient[:] = 0
        for k in range(layers.photons - 1, -1, -1):
            column = k * layers.modes
            for a in range(k + 1):
                b = k - a
                size, child_row_size = (
                    right.layer_offsets[b + 1] - right.layer_offsets[b],
                    right.layer_offsets[b + 2] - right.layer_offsets[b + 1],
                )
                right_first = right.children.offsets[right.layer_offsets[b] :]
                for i in range(left.layer_offsets[a + 1] - left.layer_offsets[a]):
                    row, left_child_offset, right_offset = (
                        offset[a, b] + i * size,
                        offset[a + 1, b],
                        offset[a, b + 1] + i * child_row_size,
                    )
                    first, last = (
                        left.children.offsets[left.layer_offsets[a] + i],
                        left.children.offsets[left.layer_offsets[a] + i + 1],
                    )
                    for j in range(size):
                        for e in range(first, last):
                            child, weight = (
                                left_child_offset + left.children.neighbour[e] * size + j,
                                left.children.weight[e],
                            )
                            add_adjoint_terms(
                                total, columns, gradient, column + left.children.mode[e], nodes, row + j, child, weight
                            )
                        for e in range(right_first[j], right_first[j + 1]):
                            child, weight = right_offset + right.children.neighbour[e], right.children.weight[e]
                            add_adjoint_terms(
                                total, columns, gradient, column + right.children.mode[e], nodes, row + j, child, weight
                            )
                        store_and_reset(total, nodes, row + j)

    return Kernel(width, forward, backward)


@numba.njit
def run_simd_forward(layers, columns, nodes):
    """Run the library's forward pass through all the layers."""
    amplitudes.run_forward_pass(layers, 0, layers.photons, columns, nodes)


@numba.njit
def run_simd_backward(layers, columns, nodes, gradient):
    """Run the library's backward pass through all the layers."""
    gradient[:] = 0
    amplitudes.run_backward_pass(layers, 0, layers.photons, columns, nodes, nodes, False, gradient)


@numba.njit
def repeat_gradients(forward, backward, repeat_count, layers, columns, nodes, gradient):
    """Run gradients in a compiled loop, as a scan does, so that no call from Python is timed."""
    for _ in range(repeat_count):
        forward(layers, columns, nodes)
        forward(layers, columns, nodes)
        backward(layers, columns, nodes, gradient)


def time_kernel(kernel: Kernel, layers: LayerTables, *, flat: bool) -> tuple[float, np.ndarray]:
    """Return the smallest CPU time per sample, and the gradient of the first sample."""

    def allocate_array(count: int) -> np.ndarray:
        return lanes.allocate_aligned(count * 2 * kernel.width // lanes.LANE_COUNT).reshape(count, 2, kernel.width)

    entry_count = layers.modes * layers.photons
    columns, nodes, gradient = (
        allocate_array(entry_count),
        allocate_array(layers.node_count),
        allocate_array(entry_count),
    )
    columns[:] = np.random.default_rng(0).standard_normal((entry_count, 2, 1))
    arguments = [x.ravel() if flat else x for x in (columns, nodes, gradient)]
    repeat_count, times = max(1, 2_000_000 // (layers.node_count * kernel.width)), []
    for _ in range(6):
        start = time.process_time()
        repeat_gradients(kernel.forward, kernel.backward, repeat_count, layers, *arguments)
        times.append(time.process_time() - start)
    return min(times) / repeat_count / kernel.width, gradient[:, :, 0]


if __name__ == "__main__":
    simd_kernel, plain_kernels = (
        Kernel(lanes.LANE_COUNT, run_simd_forward, run_simd_backward),
        list(map(build_plain_kernel, WIDTHS)),
    )
    print("| Subspace, N | Lanes | Plain Numba | Its best width | Gain |\n| --- | --- | --- | --- | --- |")
    for rule, n in CASES:
        layers = build_layer_tables(parse_postselection(rule), modes=2 * n, photons=n)
        (seconds, expected), plain = time_kernel(simd_kernel, layers, flat=False), {}
        for plain_kernel in plain_kernels:
            plain[plain_kernel.width], actual = time_kernel(plain_kernel, layers, flat=True)
            np.testing.assert_allclose(actual, expected, atol=1e-9 * abs(expected).max())
        width = min(plain, key=plain.get)
        cells = (
            f"{rule}, {n}",
            format_duration(seconds),
            format_duration(plain[width]),
            str(width),
            f"{plain[width] / seconds:.1f}x",
        )
        print("|", " | ".join(cells), "|")
