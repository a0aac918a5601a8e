"""The loss functions between a mesh's postselected output and a target, with their gradients in the angles."""

from typing import NamedTuple

from simulators.kernels import lanes
from simulators.kernels.amplitudes import compute_squared_moduli, run_backward_pass, run_forward_pass
from simulators.kernels.depth_first import DepthFirstBuffers, run_depth_first_backward, run_depth_first_forward
from simulators.kernels.jit_compilation import compile_kernel
from simulators.kernels.lanes import Array
from simulators.kernels.layer_tables import LayerTables
from simulators.kernels.mesh import backpropagate_columns, propagate_columns
from simulators.kernels.simd import conj, load, log, real, sqrt, store

LOSS_INDEX, ACCEPTANCE_INDEX, TARGET_TOTAL_INDEX = OUTPUT_INDICES = range(3)
LOSS_FUNCTIONS = ("bhattacharyya", "squared_error", "kl_divergence", "total_variation")
_BHATTACHARYYA, _SQUARED_ERROR, _KL_DIVERGENCE, _TOTAL_VARIATION = range(len(LOSS_FUNCTIONS))


class LossWorkspace(NamedTuple):
    """The buffers for one group of lanes."""

    nodes: Array
    amplitudes: Array
    """The amplitudes of the outcomes. In the layered order this is a view of the last nodes."""
    target: Array
    columns: Array
    """The unitary's columns for the input modes."""
    gradient: Array
    """The gradient of the loss in `columns`."""


def allocate_workspace(layers: LayerTables, depth_first_buffers: DepthFirstBuffers | None) -> LossWorkspace:
    """Return a new workspace for the depth-first order, or for the layered order if `depth_first_buffers` is None."""
    nodes = lanes.allocate_aligned(layers.node_count, 2)
    if depth_first_buffers is None:
        amplitudes, entry_count = nodes[-layers.outcome_count :], layers.modes * layers.photons
    else:
        amplitudes, entry_count = (
            lanes.allocate_aligned(depth_first_buffers.rails**layers.photons, 2),
            len(depth_first_buffers.rows),
        )
    return LossWorkspace(
        nodes,
        amplitudes,
        lanes.allocate_aligned(len(amplitudes)),
        lanes.allocate_aligned(entry_count, 2),
        lanes.allocate_aligned(entry_count, 2),
    )


@compile_kernel
def _compute_loss(amplitudes: Array, target: Array, loss_index: int, mixing: float, outputs: Array) -> None:
    """Store the loss, acceptance and target total in `outputs`, and overwrite `amplitudes` with their gradient.

    p and q are normalised and then mixed with the uniform distribution. Each loss is a function of one sum over the
    outcomes, so its effective observable is the derivative in p, minus the mean of that derivative. `target` holds
    weights, which need not be normalised, and is overwritten.
    """
    outcome_count, uniform_part = len(target), mixing / len(target)
    acceptance = target_total = real(0.0)
    for outcome in range(outcome_count):
        acceptance += real(conj(load(amplitudes, outcome)) * load(amplitudes, outcome))
        target_total += load(target, outcome)
    p_scale, q_scale = (1.0 - mixing) / acceptance, (1.0 - mixing) / target_total
    total = mean_derivative = real(0.0)
    for outcome in range(outcome_count):
        probability, q = (
            real(conj(load(amplitudes, outcome)) * load(amplitudes, outcome)),
            load(target, outcome) * q_scale + uniform_part,
        )
        p = probability * p_scale + uniform_part
        if loss_index == _BHATTACHARYYA:
            term = sqrt(p * q)
            derivative = q / (term + 1e-150)  # sqrt(q/p). At p = 0 it is finite and multiplies 0.
        elif loss_index == _SQUARED_ERROR:
            term, derivative = (p - q) * (p - q), (p - q) * 2.0
        elif loss_index == _KL_DIVERGENCE:  # the mixing is positive, so p and q are too
            term, derivative = q * log(q / p), q / p * -1.0
        else:
            term = sqrt((p - q) * (p - q) * 0.25)
            derivative = (p - q) / (term * 4.0 + 1e-150)  # half the sign of p - q
        total += term
        mean_derivative += derivative * probability
        store(target, outcome, derivative)
    mean_derivative, loss, factor = mean_derivative / acceptance, total, 2.0 * p_scale
    if loss_index == _BHATTACHARYYA:
        loss, factor = 1.0 - total * total, -2.0 * total * p_scale
    for outcome in range(outcome_count):
        store(amplitudes, outcome, load(amplitudes, outcome) * (factor * (load(target, outcome) - mean_derivative)))
    store(outputs, LOSS_INDEX, loss)
    store(outputs, ACCEPTANCE_INDEX, acceptance)
    store(outputs, TARGET_TOTAL_INDEX, target_total)


@compile_kernel
def compute_loss_gradients(
    layers: LayerTables,
    depth_first_buffers: DepthFirstBuffers | None,
    cells: Array,
    input_modes: Array,
    tangents: Array,
    targets: Array,
    targets_are_circuits: bool,
    loss_index: int,
    mixing: float,
    workspace: LossWorkspace,
    outputs: Array,
    gradients: Array,
) -> None:
    """Evaluate the loss and its gradient in the mesh angles for each group of lanes.

    Parameters
    ----------
    layers, depth_first_buffers, workspace
        The index tables and buffers. `depth_first_buffers` is None for the layered order.
    cells, input_modes : numpy.ndarray
        The upper mode of each mesh cell, and the input mode of each photon.
    tangents : numpy.ndarray
        The angles, as `Mesh.pack_tangents` returns them.
    targets : numpy.ndarray
        The tangents of a second mesh if `targets_are_circuits`, and otherwise packed weights of the outcomes.
    loss_index : int
        The index of the loss in `LOSS_FUNCTIONS`.
    mixing : float
        The weight of the uniform distribution in both distributions.
    outputs, gradients : numpy.ndarray
        The results: the three values indexed by `OUTPUT_INDICES`, and the derivative in each angle.
    """
    modes = len(workspace.columns) // len(input_modes)
    for group in range(len(tangents)):
        target = targets[group]
        if targets_are_circuits:
            propagate_columns(cells, input_modes, target, workspace.columns)
            if depth_first_buffers is None:
                run_forward_pass(layers, 0, layers.photons, workspace.columns, workspace.nodes)
            else:
                run_depth_first_forward(
                    layers, depth_first_buffers, workspace.columns, workspace.nodes, workspace.amplitudes
                )
            compute_squared_moduli(workspace.amplitudes, workspace.target)
            target = workspace.target
        propagate_columns(cells, input_modes, tangents[group], workspace.columns)
        if depth_first_buffers is None:
            run_forward_pass(layers, 0, layers.photons, workspace.columns, workspace.nodes)
            _compute_loss(workspace.amplitudes, target, loss_index, mixing, outputs[group])
            workspace.gradient[:] = 0
            run_backward_pass(
                layers,
                0,
                layers.photons,
                workspace.columns,
                workspace.nodes,
                workspace.nodes,
                False,
                workspace.gradient,
            )
        else:
            run_depth_first_forward(
                layers, depth_first_buffers, workspace.columns, workspace.nodes, workspace.amplitudes
            )
            _compute_loss(workspace.amplitudes, target, loss_index, mixing, outputs[group])
            run_depth_first_backward(
                layers,
                depth_first_buffers,
                workspace.columns,
                workspace.nodes,
                workspace.amplitudes,
                workspace.gradient,
            )
        backpropagate_columns(cells, modes, tangents[group], workspace.columns, workspace.gradient, gradients[group])
