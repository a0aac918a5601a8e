"""The amplitude kernel in depth-first order, for rail codes whose layers would not fit in memory.

The permanent of a matrix equals that of its transpose. So the amplitude of a rail outcome is also given by
the unbunched recursion over the subsets of the N input photons, where step k uses the row of U for the rail
chosen in block k. Outcomes that share their first k choices share k layers. A depth-first traversal of the
tree of choices therefore stores 2^N nodes instead of the (rails + 1)^N of the layered order, with the same
number of multiplications.

In this module, `layers` is always the tables of N unbunched photons in N modes. The index of an outcome has
its choices as digits in base `rails`, block 0 first, as in the layered order.
"""

from typing import NamedTuple

from simulators.kernels import lanes
from simulators.kernels.amplitudes import run_backward_pass, run_forward_pass
from simulators.kernels.jit_compilation import compile_kernel
from simulators.kernels.lanes import Array
from simulators.kernels.layer_tables import LayerTables
from simulators.kernels.simd import load, store


class DepthFirstBuffers(NamedTuple):
    """The buffers that the depth-first traversal needs in addition to the nodes."""

    rails: int
    rows: Array
    """The transpose of the columns: for each output mode, one value per photon."""
    row_gradient: Array
    node_gradients: Array
    """The gradient of each node, summed over its completed subtrees."""


def allocate_depth_first_buffers(layers: LayerTables, *, rails: int) -> DepthFirstBuffers:
    """Return new buffers for a rail code with `rails` modes per block."""
    entry_count = rails * layers.photons**2
    return DepthFirstBuffers(
        rails,
        lanes.allocate_aligned(entry_count, 2),
        lanes.allocate_aligned(entry_count, 2),
        lanes.allocate_aligned(layers.node_count, 2),
    )


@compile_kernel
def run_depth_first_forward(
    layers: LayerTables, buffers: DepthFirstBuffers, columns: Array, nodes: Array, amplitudes: Array
) -> None:
    """Fill `amplitudes` with the amplitude of every outcome, for the unitary's input `columns`."""
    _transpose_matrix(columns, layers.photons, buffers.rows)
    for outcome in range(len(amplitudes)):
        _update_nodes_for_outcome(layers, buffers, outcome, nodes)
        store(amplitudes, outcome, load(nodes, layers.node_count - 1))


@compile_kernel
def run_depth_first_backward(
    layers: LayerTables,
    buffers: DepthFirstBuffers,
    columns: Array,
    nodes: Array,
    amplitude_gradient: Array,
    gradient: Array,
) -> None:
    """Set `gradient` to the gradient in `columns`, given `amplitude_gradient`. The nodes are recomputed."""
    photons, rails = layers.photons, buffers.rails
    _transpose_matrix(columns, photons, buffers.rows)
    buffers.row_gradient[:] = 0
    for outcome in range(len(amplitude_gradient)):
        _update_nodes_for_outcome(layers, buffers, outcome, nodes)
        store(buffers.node_gradients, layers.node_count - 1, load(amplitude_gradient, outcome))
        choices = outcome
        for block in range(photons - 1, -1, -1):
            choices, rail = divmod(choices, rails)
            row = (block * rails + rail) * photons
            run_backward_pass(
                layers,
                block,
                block + 1,
                buffers.rows[row:],
                nodes,
                buffers.node_gradients,
                rail > 0,
                buffers.row_gradient[row:],
            )
            if rail < rails - 1:  # this layer's gradient is incomplete until its last rail is processed
                break
    _transpose_matrix(buffers.row_gradient, rails * photons, gradient)


@compile_kernel
def _update_nodes_for_outcome(layers: LayerTables, buffers: DepthFirstBuffers, outcome: int, nodes: Array) -> None:
    """Update `nodes` from the previous outcome to `outcome`, starting at the first block whose rail differs."""
    photons, rails = layers.photons, buffers.rails
    first_block, digit_weight = photons - 1, 1  # a block, and the place value of its digit
    while first_block > 0 and outcome % (digit_weight * rails) == 0:
        first_block, digit_weight = first_block - 1, digit_weight * rails
    for block in range(first_block, photons):
        row = (block * rails + outcome // digit_weight % rails) * photons
        run_forward_pass(layers, block, block + 1, buffers.rows[row:], nodes)
        digit_weight //= rails


@compile_kernel
def _transpose_matrix(matrix: Array, height: int, out: Array) -> None:
    """Write to `out` the transpose of the row-major `matrix`, which has `height` rows."""
    width = len(matrix) // height
    for i in range(height):
        for j in range(width):
            store(out, j * height + i, load(matrix, i * width + j))
