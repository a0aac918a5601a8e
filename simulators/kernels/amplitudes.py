"""The output amplitudes of a Fock input, and their derivatives in reverse mode.

The algorithm is SLOS (strong linear optical simulation; Heurtel, Mansfield, Senellart and Valiron). It
applies one photon's creation operator at a time, so layer k holds the partial amplitudes, called nodes, of
all k-photon patterns. `layer_tables` builds the index tables.

The gradient g of a real function F of complex variables z always means dF = Re sum conj(g) dz.
"""

from functools import cached_property, lru_cache

import numpy as np

from reptheory.errors import InputError, validate_size
from reptheory.limits import MAX_PARTIAL_AMPLITUDES, MAX_SIMULATED_MODES, MAX_SIMULATED_PHOTONS
from reptheory.model.postselection_conditions import evaluate_condition
from reptheory.model.postselection_rules import PostselectionRule
from reptheory.model.sector import Sector
from reptheory.parsing.input_types import PatternLike, PostselectionLike
from reptheory.parsing.occupation_input import parse_occupations
from reptheory.parsing.postselection_parser import parse_postselection
from simulators.kernels import lanes
from simulators.kernels.jit_compilation import compile_kernel
from simulators.kernels.lanes import Array
from simulators.kernels.layer_tables import (
    LayerTables,
    PhotonModes,
    build_layer_tables,
    count_outcomes_and_nodes,
    enumerate_half_patterns,
)
from simulators.kernels.simd import as_complex, broadcast_constant, conj, load, real, store

_TILE_SIZE = 128  # the number of outcomes that stay in the L1 cache while each lane is copied out

get_cached_layer_tables = lru_cache(maxsize=8)(build_layer_tables)


@compile_kernel
def run_forward_pass(layers: LayerTables, first_layer: int, last_layer: int, columns: Array, nodes: Array) -> None:
    """Fill `nodes` with prod_k (sum_i u_ki a_i+) |0>, one photon at a time, from `first_layer` to `last_layer`.

    u_ki is element (k - first_layer) * modes + i of `columns`. A node is the sum over its parents, which have
    one photon fewer. `LayerTables` describes their layout.
    """
    left, right, offset = layers.left, layers.right, layers.offset
    store(nodes, 0, broadcast_constant(nodes, 1.0))
    for photons in range(first_layer + 1, last_layer + 1):
        column = (photons - 1 - first_layer) * layers.modes
        for a in range(photons + 1):
            b = photons - a
            height = left.layer_offsets[a + 1] - left.layer_offsets[a]
            width = right.layer_offsets[b + 1] - right.layer_offsets[b]
            parent_width = right.layer_offsets[b] - right.layer_offsets[max(b - 1, 0)]
            left_edges = left.parents.offsets[left.layer_offsets[a] :]
            right_edges = right.parents.offsets[right.layer_offsets[b] :]
            for i in range(height):
                row = offset[a, b] + i * width
                left_parents = offset[a - 1, b]  # column j of this block
                right_parents = offset[a, b - 1] + i * parent_width  # this row
                first_edge, end_edge = left_edges[i], left_edges[i + 1]
                for j in range(width):
                    total = broadcast_constant(nodes, 0.0)
                    for e in range(first_edge, end_edge):
                        parent = (
                            load(nodes, left_parents + left.parents.neighbour[e] * width + j) * left.parents.weight[e]
                        )
                        total += load(columns, column + left.parents.mode[e]) * parent
                    for e in range(right_edges[j], right_edges[j + 1]):
                        parent = load(nodes, right_parents + right.parents.neighbour[e]) * right.parents.weight[e]
                        total += load(columns, column + right.parents.mode[e]) * parent
                    store(nodes, row + j, total)


@compile_kernel
def run_backward_pass(
    layers: LayerTables,
    first_layer: int,
    last_layer: int,
    columns: Array,
    nodes: Array,
    node_gradients: Array,
    accumulate: bool,
    gradient: Array,
) -> None:
    """Backpropagate `node_gradients` from `last_layer` down to `first_layer`, and add the result to `gradient`.

    In the forward pass an edge adds u * node to a child. So the child's gradient adds, times conj(u), to the
    node's gradient, and times conj(node) to that of u. With `accumulate`, a node's gradient is added to
    `node_gradients`. Otherwise it overwrites that entry, and `node_gradients` may be `nodes` itself, which
    needs no additional memory.
    """
    left, right, offset = layers.left, layers.right, layers.offset
    for photons in range(last_layer - 1, first_layer - 1, -1):
        column = (photons - first_layer) * layers.modes
        for a in range(photons + 1):
            b = photons - a
            height = left.layer_offsets[a + 1] - left.layer_offsets[a]
            width = right.layer_offsets[b + 1] - right.layer_offsets[b]
            child_width = right.layer_offsets[b + 2] - right.layer_offsets[b + 1]
            left_edges = left.children.offsets[left.layer_offsets[a] :]
            right_edges = right.children.offsets[right.layer_offsets[b] :]
            for i in range(height):
                row = offset[a, b] + i * width
                left_children = offset[a + 1, b]  # column j of this block
                right_children = offset[a, b + 1] + i * child_width  # this row
                first_edge, end_edge = left_edges[i], left_edges[i + 1]
                for j in range(width):
                    node_conjugate = conj(load(nodes, row + j))
                    total = load(node_gradients, row + j) if accumulate else as_complex(0.0)
                    for e in range(first_edge, end_edge):
                        child = (
                            load(node_gradients, left_children + left.children.neighbour[e] * width + j)
                            * left.children.weight[e]
                        )
                        entry = column + left.children.mode[e]
                        total += conj(load(columns, entry)) * child
                        store(gradient, entry, load(gradient, entry) + node_conjugate * child)
                    for e in range(right_edges[j], right_edges[j + 1]):
                        child = (
                            load(node_gradients, right_children + right.children.neighbour[e])
                            * right.children.weight[e]
                        )
                        entry = column + right.children.mode[e]
                        total += conj(load(columns, entry)) * child
                        store(gradient, entry, load(gradient, entry) + node_conjugate * child)
                    store(node_gradients, row + j, total)


@compile_kernel
def compute_squared_moduli(amplitudes: Array, probabilities: Array) -> None:
    """Set each probability to the squared modulus of its amplitude."""
    for outcome in range(len(amplitudes)):
        store(probabilities, outcome, real(conj(load(amplitudes, outcome)) * load(amplitudes, outcome)))


@compile_kernel
def _compute_outputs(
    layers: LayerTables, columns: Array, nodes: Array, outcome_nodes: Array, out: Array, squared: bool
) -> None:
    """Fill each sample's row of `out` with real and imaginary parts of amplitudes, or probabilities if `squared`.

    `outcome_nodes` is the last layer of `nodes`, with shape (outcomes, 2, lanes).
    """
    lane_count = outcome_nodes.shape[2]
    for group in range(len(columns)):
        run_forward_pass(layers, 0, layers.photons, columns[group], nodes)
        for start in range(0, len(outcome_nodes), _TILE_SIZE):
            tile = outcome_nodes[start : start + _TILE_SIZE]
            for lane in range(min(lane_count, len(out) - group * lane_count)):
                row = out[group * lane_count + lane, start if squared else 2 * start :]
                for outcome in range(len(tile)):
                    if squared:
                        row[outcome] = tile[outcome, 0, lane] ** 2 + tile[outcome, 1, lane] ** 2
                    else:
                        row[2 * outcome], row[2 * outcome + 1] = tile[outcome, 0, lane], tile[outcome, 1, lane]


@compile_kernel
def _backpropagate_to_columns(
    layers: LayerTables, columns: Array, nodes: Array, amplitude_gradient: Array, out: Array
) -> None:
    """Set `out` to the gradient in `columns`, given `amplitude_gradient`, for each group of lanes."""
    for group in range(len(columns)):
        run_forward_pass(layers, 0, layers.photons, columns[group], nodes)
        for outcome in range(layers.outcome_count):
            store(nodes, layers.node_count - layers.outcome_count + outcome, load(amplitude_gradient[group], outcome))
        out[group][:] = 0
        run_backward_pass(layers, 0, layers.photons, columns[group], nodes, nodes, False, out[group])


class Amplitudes:
    """Batched output amplitudes on one sector, for the outcomes of a subspace. An instance is not thread-safe.

    Parameters
    ----------
    modes, photons : int
        The sector.
    postselect : str, optional
        The postselection condition. Only the outcomes of its subspace (fock, unbunched or a rail code) are
        computed.

    Raises
    ------
    TooLargeError
        If the sector has too many modes, photons or partial amplitudes.

    Examples
    --------
    >>> splitter = np.array([[[1, 1], [1, -1]]]) / 2**0.5
    >>> compile_kernel = Amplitudes(modes=2, photons=2)
    >>> compile_kernel.outcomes.tolist(), compile_kernel.probabilities(splitter, (1, 1)).round(12).tolist()
    ([[0, 2], [1, 1], [2, 0]], [[0.5, 0.0, 0.5]])
    """

    def __init__(self, *, modes: int, photons: int, postselect: PostselectionLike | None = None) -> None:
        self.sector = sector = Sector(modes=modes, photons=photons)
        self.rule = parse_postselection(postselect).resolve_for_sizes(modes=sector.modes, photons=sector.photons)
        self._sizes = {"modes": sector.modes, "photons": sector.photons}
        hint = "Simulate a smaller case; the exact commands have no such limit."
        validate_size(sector.modes, MAX_SIMULATED_MODES, "The modes of a simulation", hint)
        validate_size(sector.photons, MAX_SIMULATED_PHOTONS, "The photons of a simulation", hint)
        outcome_count, node_count = count_outcomes_and_nodes(self.rule, **self._sizes)
        validate_size(node_count, MAX_PARTIAL_AMPLITUDES, f"The partial amplitudes of {sector}", hint)
        if not outcome_count:
            raise InputError(f"The postselection {self.rule} accepts no outcome of {sector}. Use more modes.")
        self._layers = get_cached_layer_tables(PostselectionRule(self.rule.unbunched, self.rule.rails), **self._sizes)
        self._nodes = lanes.allocate_aligned(node_count, 2)

    @cached_property
    def outcomes(self) -> Array:
        """The occupations of each outcome of the subspace, in the order of the results (not the basis order)."""
        m, n = self.sector.modes, self.sector.photons

        def to_occupations(patterns: list[PhotonModes]) -> Array:
            rows = [np.bincount(np.array(pattern, dtype=int), minlength=m) for pattern in patterns]
            return np.array(rows, np.int16).reshape(-1, m)

        left, right = enumerate_half_patterns(self.rule, **self._sizes)
        blocks = (to_occupations(left[a])[:, None] + to_occupations(right[n - a]) for a in range(n + 1))
        return np.concatenate([block.reshape(-1, m) for block in blocks])

    @cached_property
    def kept(self) -> Array:
        """A Boolean mask of the `outcomes` that also satisfy the rest of the postselection condition."""
        return np.broadcast_to(evaluate_condition(self.rule.condition, self.outcomes.T), len(self.outcomes))

    def amplitudes(self, unitaries: Array, state: PatternLike) -> Array:
        """Return <outcome| pi(U) |state> with shape (samples, outcomes).

        Parameters
        ----------
        unitaries : numpy.ndarray
            The matrices U, with shape (samples, modes, modes). Trailing columns of empty input modes may be omitted.
        state : sequence of int or str
            The input occupations.

        Returns
        -------
        numpy.ndarray
            The complex amplitudes, in the order of `outcomes`.

        Examples
        --------
        >>> Amplitudes(modes=2, photons=1).amplitudes(np.array([[[0, 1j], [1j, 0]]]), (1, 0)).imag.tolist()
        [[1.0, 0.0]]
        """
        return self._evaluate_outputs(unitaries, state, squared=False).view(complex)

    def probabilities(self, unitaries: Array, state: PatternLike) -> Array:
        """Return the probability of each outcome, not renormalised. It is 0 where the postselection condition fails.

        Parameters
        ----------
        unitaries, state
            As in `amplitudes`.

        Returns
        -------
        numpy.ndarray
            The probabilities, with shape (samples, outcomes).
        """
        values = self._evaluate_outputs(unitaries, state, squared=True)
        if self.rule.condition is not True:
            values *= self.kept
        return values

    def _evaluate_outputs(self, unitaries: Array, state: PatternLike, *, squared: bool) -> Array:
        """Return interleaved real and imaginary parts, or probabilities if `squared`. Small batches skip SIMD."""
        columns, _, _ = self._gather_photon_columns(unitaries, state)
        outcome_count, nodes = self._layers.outcome_count, self._nodes
        if len(columns) > lanes.MAX_SCALAR_SAMPLES:
            columns, outcome_nodes = lanes.pack_samples(columns), nodes[-outcome_count:]
        else:
            nodes = nodes.ravel().view(complex)[: len(nodes)]
            outcome_nodes = nodes[-outcome_count:].view(float).reshape(outcome_count, 2, 1)
        out = np.empty((len(unitaries), outcome_count if squared else 2 * outcome_count))
        _compute_outputs(self._layers, columns, nodes, outcome_nodes, out, squared)
        return out

    def pull_back(self, unitaries: Array, state: PatternLike, gradient: Array) -> Array:
        """Convert the gradient of a real function in the amplitudes into its gradient in the entries of the unitaries.

        Parameters
        ----------
        unitaries, state
            As in `amplitudes`.
        gradient : numpy.ndarray
            The gradient g with shape (samples, outcomes), where dF = Re sum conj(g) d(amplitude).

        Returns
        -------
        numpy.ndarray
            The gradient in the same convention, with the shape of `unitaries`.

        Examples
        --------
        >>> Amplitudes(modes=2, photons=1).pull_back(np.eye(2)[None], (1, 0), np.array([[0, 1]])).real.tolist()
        [[[1.0, 0.0], [0.0, 0.0]]]
        """
        columns, photon_modes, scale = self._gather_photon_columns(unitaries, state)
        if gradient.shape != (len(unitaries), self._layers.outcome_count):
            raise InputError(f"The gradient has shape {gradient.shape}. Give it the shape (samples, outcomes).")
        columns = lanes.pack_samples(columns)
        out = lanes.allocate_aligned(*columns.shape[:-1])
        _backpropagate_to_columns(
            self._layers, columns, self._nodes, lanes.pack_samples(gradient.astype(complex, copy=False)), out
        )
        photon_gradients = lanes.unpack_samples(out, len(unitaries)).reshape(
            len(unitaries), len(photon_modes), self.sector.modes
        )
        return photon_gradients.transpose(0, 2, 1) @ (np.eye(unitaries.shape[2])[photon_modes] * scale[:, None])

    def _gather_photon_columns(self, unitaries: Array, state: PatternLike) -> tuple[Array, Array, Array]:
        """Return each photon's scaled column of `unitaries`, its input mode, and its factor of 1/sqrt(s!)."""
        pattern = parse_occupations(state)
        photon_modes, scale = _compute_photon_order(pattern)
        shape = np.shape(unitaries)
        if (
            len(photon_modes) != self.sector.photons
            or len(shape) != 3
            or shape[1] != self.sector.modes
            or any(pattern[shape[2] :])
        ):
            raise InputError(
                f"The state {pattern} and unitaries of shape {shape} do not fit {self.sector}. Give an array of shape"
                " (samples, modes, modes)."
            )
        columns = np.asarray(unitaries, dtype=complex).transpose(0, 2, 1).take(photon_modes, axis=1)
        if len(photon_modes) > len(pattern) - pattern.count(0):  # some mode holds several photons
            columns *= scale[:, None]
        return columns.reshape(shape[0], len(photon_modes) * shape[1]), photon_modes, scale


@lru_cache(maxsize=256)
def _compute_photon_order(pattern: tuple[int, ...]) -> tuple[Array, Array]:
    """Return the input mode of each photon in order of insertion, and 1/sqrt(i) for the i-th photon of its mode.

    The photons of different modes are interleaved. Inserting them mode by mode amplifies rounding errors
    exponentially.
    """
    schedule = sorted(((i - 0.5) / count, mode, i) for mode, count in enumerate(pattern) for i in range(1, count + 1))
    return np.array([mode for _, mode, _ in schedule], dtype=int), np.array([i**-0.5 for _, _, i in schedule])
