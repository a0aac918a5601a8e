"""The paper's experiment: gradients of a loss between postselected output distributions."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np

from reptheory.errors import InputError, quote_value, validate_size
from reptheory.limits import MAX_SIMULATED_MODES
from reptheory.model.postselection_rules import PostselectionRule
from reptheory.parsing.exact_numbers import parse_integer
from reptheory.parsing.input_types import PostselectionLike
from reptheory.parsing.postselection_parser import parse_postselection
from simulators.csv_io.csv_table import normalise_label
from simulators.experiments.variance_estimator import ScanFields
from simulators.kernels import lanes
from simulators.kernels.amplitudes import get_cached_layer_tables
from simulators.kernels.bhattacharyya_loss import (
    ACCEPTANCE_INDEX,
    LOSS_FUNCTIONS,
    LOSS_INDEX,
    OUTPUT_INDICES,
    TARGET_TOTAL_INDEX,
    LossWorkspace,
    allocate_workspace,
    compute_loss_gradients,
)
from simulators.kernels.depth_first import DepthFirstBuffers, allocate_depth_first_buffers
from simulators.kernels.lanes import Array
from simulators.kernels.layer_tables import LayerTables, count_outcomes_and_nodes
from simulators.kernels.mesh import Mesh, parse_initialisation
from simulators.memory import validate_memory

MIN_ACCEPTANCE = 1e-28  # amplitudes have rounding errors near 1e-16, so a smaller value may be exactly zero
MIN_DEPTH_FIRST_PHOTONS = 11  # with fewer photons, the call overhead per layer dominates
_TARGET_WEIGHTS_PER_BATCH = 1 << 22

_get_cached_mesh = lru_cache(maxsize=32)(Mesh)


class _KernelState(NamedTuple):
    """The index tables and the buffers that the loss kernel needs for one chunk."""

    layers: LayerTables
    depth_first_buffers: DepthFirstBuffers | None
    workspace: LossWorkspace


@dataclass(frozen=True, kw_only=True)
class MeshExperiment:
    """N photons, one in the first mode of each block, sent through a rectangular mesh on 2N modes (qN for q rails).

    The loss compares the postselected output distribution p with a target distribution q. By default it is 1 - B^2,
    where B is their Bhattacharyya coefficient.

    Parameters
    ----------
    photons : int
        The number of photons N.
    postselect : str
        The subspace: fock, unbunched, dual_rail, or rails:q.
    init : str
        The distribution of the angles: haar, or a distribution such as uniform, beta or normal(0,1/2).
    target : str
        The target distribution: circuit (the output of a second random mesh) or random (uniform random weights).
    mixing : float
        The weight of the uniform distribution that is mixed into p and q, at least 0 and below 1.
    loss_function : str
        bhattacharyya, squared_error (the sum of (p - q)^2), kl_divergence (the sum of q ln(q/p), which needs a
        positive `mixing`) or total_variation (half the sum of |p - q|).

    Examples
    --------
    >>> experiment = MeshExperiment(photons=2, postselect="dual_rail")
    >>> experiment.gradients(np.random.default_rng(0), 5).shape
    (5, 12)
    """

    photons: int
    postselect: PostselectionLike = "fock"
    init: str = "uniform"
    target: str = "circuit"
    mixing: float = 1e-3
    loss_function: str = "bhattacharyya"

    def __post_init__(self) -> None:
        rule, target = parse_postselection(self.postselect), str(self.target).strip().lower()
        if rule.condition is not True or rule.rails == 1:
            raise InputError(
                f"The experiment does not support the postselection {quote_value(rule)}. Use fock, unbunched, dual_rail"
                " or rails:3."
            )
        if target not in ("circuit", "random"):
            raise InputError(f"There is no target {quote_value(self.target)}. Use circuit or random.")
        if not 0 <= self.mixing < 1:
            raise InputError(
                f"The mixing is {self.mixing}, but it must be at least 0 and below 1. The paper uses 0.001."
            )
        loss_function = normalise_label(str(self.loss_function))
        if loss_function not in LOSS_FUNCTIONS:
            raise InputError(
                f"`loss_function` is {quote_value(self.loss_function)}, but it must be one of"
                f" {', '.join(LOSS_FUNCTIONS)}."
            )
        if loss_function == "kl_divergence" and not self.mixing:
            raise InputError(
                "`loss_function='kl_divergence'` cannot be given with `mixing` equal to 0, since it is infinite where"
                " an outcome has the probability 0. Use a positive value, such as 0.001."
            )
        photons = parse_integer(self.photons, "The number of photons", 1)
        normalised_fields = {
            "photons": photons,
            "postselect": rule,
            "init": parse_initialisation(self.init),
            "target": target,
            "mixing": float(self.mixing),
            "loss_function": loss_function,
        }
        for name, value in normalised_fields.items():
            object.__setattr__(self, name, value)
        validate_size(self.modes, MAX_SIMULATED_MODES, "The modes of a simulation", "Use fewer photons.")

    @property
    def rule(self) -> PostselectionRule:
        """The parsed `postselect` argument, which selects the subspace."""
        return cast(PostselectionRule, self.postselect)

    @property
    def modes(self) -> int:
        """The number of modes of the mesh."""
        return (self.rule.rails or 2) * self.photons

    @property
    def mesh(self) -> Mesh:
        """The `Mesh` whose angles are sampled."""
        return _get_cached_mesh(self.modes)

    @property
    def state(self) -> tuple[int, ...]:
        """The input occupations."""
        return tuple(int(mode % (self.modes // self.photons) == 0) for mode in range(self.modes))

    @property
    def outcomes(self) -> int:
        """The number of accepted outcomes."""
        return self._outcome_and_node_counts[0]

    @property
    def row_key(self) -> ScanFields:
        """The columns that identify this experiment's row in a scan. They also seed its random streams."""
        return {"postselect": str(self.postselect), "init": self.init, "photons": self.photons, "modes": self.modes}

    @property
    def settings(self) -> ScanFields:
        """The columns that are equal in all the rows of a scan. A scan without `loss_function` has the default loss."""
        settings: ScanFields = {"target": self.target, "mixing": self.mixing}
        is_default_loss = self.loss_function == MeshExperiment.loss_function
        return settings if is_default_loss else settings | {"loss_function": self.loss_function}

    @property
    def cost_per_sample(self) -> int:
        """The approximate cost of a sample in nanoseconds. It sets the chunk size, and so the seeded results."""
        return (self._outcome_and_node_counts[1] + self.modes**2) * self.photons + 30 * self.modes**2

    @property
    def bytes_per_worker(self) -> int:
        """The bytes that one worker needs."""
        outcome_count, node_count = self._outcome_and_node_counts
        if self._is_depth_first:
            node_count = 2 * 2**self.photons + outcome_count  # subsets of photons, their gradients, amplitudes
        return lanes.COMPLEX_VECTOR_BYTES * (node_count + (2 if self.target == "random" else 1) * outcome_count)

    @property
    def _outcome_and_node_counts(self) -> tuple[int, int]:
        return count_outcomes_and_nodes(self.rule, modes=self.modes, photons=self.photons)

    @property
    def _is_depth_first(self) -> bool:
        return bool(self.rule.rails) and self.photons >= MIN_DEPTH_FIRST_PHOTONS

    def gradients(self, random: np.random.Generator, samples: int) -> Array:
        """Sample circuits and targets, and return the loss gradients with shape (samples, parameters).

        Parameters
        ----------
        random : numpy.random.Generator
            The source of randomness.
        samples : int
            The number of circuits.

        Returns
        -------
        numpy.ndarray
            The derivative of the loss with respect to each angle, one row per circuit.
        """
        mesh, kernel_state = self.mesh, self._allocate_kernel_state()
        angles = mesh.draw(random, samples, self.init)
        if self.target == "circuit":
            targets = mesh.pack_tangents(mesh.draw(random, samples, self.init))
            return self._evaluate_loss(angles, targets, kernel_state, targets_are_circuits=True)[1]
        # A random target has one weight per outcome, so targets are generated in batches to bound the memory.
        batch_size = lanes.LANE_COUNT * max(1, _TARGET_WEIGHTS_PER_BATCH // (lanes.LANE_COUNT * self.outcomes))
        gradients = []
        for batch in np.split(angles, range(batch_size, samples, batch_size)):
            targets = lanes.pack_samples(random.random((len(batch), self.outcomes)))
            gradients.append(self._evaluate_loss(batch, targets, kernel_state)[1])
        return np.concatenate(gradients)

    def loss(self, angles: Array, targets: Array) -> tuple[Array, Array]:
        """Return the losses and their gradients, for target weights in the order of `Amplitudes.outcomes`.

        Parameters
        ----------
        angles : numpy.ndarray
            The angles, with shape (samples, parameters).
        targets : numpy.ndarray
            Nonnegative weights with shape (samples, outcomes). They need not be normalised.

        Returns
        -------
        losses, gradients : numpy.ndarray
            Arrays with the shapes (samples,) and (samples, parameters).

        Examples
        --------
        >>> losses, gradients = MeshExperiment(photons=1, mixing=0).loss(np.array([[np.pi / 2, 0]]), [[1, 0]])
        >>> losses.round(12).tolist(), gradients.shape
        ([0.5], (1, 2))
        """
        targets = np.asarray(targets, dtype=float)
        if targets.shape != (len(angles), self.outcomes) or not (np.isfinite(targets) & (targets >= 0)).all():
            raise InputError(
                f"The targets have shape {targets.shape}. Give finite, nonnegative weights of shape"
                f" (samples, {self.outcomes})."
            )
        return self._evaluate_loss(angles, lanes.pack_samples(targets), self._allocate_kernel_state())

    def _allocate_kernel_state(self) -> _KernelState:
        """Check the available memory, and allocate the tables and buffers for the layered or the depth-first order."""
        validate_memory(self.bytes_per_worker, self.row_key)
        if self._is_depth_first:
            layers = get_cached_layer_tables(parse_postselection("unbunched"), modes=self.photons, photons=self.photons)
            depth_first_buffers = allocate_depth_first_buffers(layers, rails=self.modes // self.photons)
        else:
            layers = get_cached_layer_tables(self.rule, modes=self.modes, photons=self.photons)
            depth_first_buffers = None
        return _KernelState(layers, depth_first_buffers, allocate_workspace(layers, depth_first_buffers))

    def _evaluate_loss(
        self, angles: Array, targets: Array, kernel_state: _KernelState, *, targets_are_circuits: bool = False
    ) -> tuple[Array, Array]:
        """Return the losses and gradients. `targets` is packed weights, or tangents if `targets_are_circuits`."""
        tangents, input_modes = self.mesh.pack_tangents(angles), np.flatnonzero(self.state)
        outputs = lanes.allocate_aligned(len(tangents), len(OUTPUT_INDICES))
        gradients = lanes.allocate_aligned(len(tangents), self.mesh.parameters)
        circuit_arguments = (
            kernel_state.layers,
            kernel_state.depth_first_buffers,
            self.mesh.cells,
            input_modes,
            tangents,
        )
        compute_loss_gradients(
            *circuit_arguments,
            targets,
            targets_are_circuits,
            LOSS_FUNCTIONS.index(self.loss_function),
            self.mixing,
            kernel_state.workspace,
            outputs,
            gradients,
        )
        if not (min_acceptance := outputs[:, ACCEPTANCE_INDEX : TARGET_TOTAL_INDEX + 1].min()) > MIN_ACCEPTANCE:
            raise InputError(
                f"A circuit or its target is accepted by {self.postselect} with probability {min_acceptance:.1g},"
                " which is zero to within rounding, so its distribution is undefined. Use other angles, or a less"
                " restrictive `postselect`."
            )
        return lanes.unpack_samples(outputs, len(angles))[:, LOSS_INDEX], lanes.unpack_samples(gradients, len(angles))
