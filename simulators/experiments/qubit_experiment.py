"""The control experiment: random qubit circuits, whose gradients vanish exponentially at large depth."""

from dataclasses import dataclass

import numpy as np

from reptheory.errors import validate_size
from reptheory.limits import MAX_SCAN_QUBIT_DEPTH, MAX_SCAN_QUBITS
from reptheory.parsing.exact_numbers import parse_integer
from simulators.experiments.variance_estimator import ScanFields
from simulators.kernels import lanes
from simulators.kernels.lanes import Array
from simulators.kernels.qubit_circuit import CircuitDiagonals, compute_cost_gradients
from simulators.memory import validate_memory


@dataclass(frozen=True, kw_only=True)
class QubitExperiment:
    """Random qubit circuits with the cost <Z0 Z1>.

    A circuit applies RY(pi/4) to every qubit, and then layers of rotations about random Pauli axes, each
    followed by a chain of CZ gates.

    Parameters
    ----------
    qubits : int
        The number of qubits, at least 2.
    depth : int
        The number of layers.

    Examples
    --------
    >>> QubitExperiment(qubits=3, depth=4).gradients(np.random.default_rng(0), 5).shape
    (5, 12)
    """

    qubits: int
    depth: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "qubits", parse_integer(self.qubits, "The number of qubits", 2))
        object.__setattr__(self, "depth", parse_integer(self.depth, "The depth", 1))
        validate_size(self.qubits, MAX_SCAN_QUBITS, "The number of qubits", "Reduce `qubits`.")
        validate_size(self.depth, MAX_SCAN_QUBIT_DEPTH, "The depth", "Reduce `depth`.")

    @property
    def row_key(self) -> ScanFields:
        """The columns that identify this experiment's row in a scan. They also seed its random streams."""
        return {"depth": self.depth, "qubits": self.qubits}

    @property
    def settings(self) -> ScanFields:
        """The columns that are equal in all the rows of a scan."""
        return {}

    @property
    def cost_per_sample(self) -> int:
        """The approximate cost of a sample in nanoseconds. It sets the chunk size, and so the seeded results."""
        return (2**self.qubits + 100) * self.qubits * self.depth

    @property
    def bytes_per_worker(self) -> int:
        """The bytes that one worker needs."""
        return 5 * lanes.COMPLEX_VECTOR_BYTES * 2**self.qubits // 2

    def gradients(self, random: np.random.Generator, samples: int) -> Array:
        """Sample circuits, and return the gradients with shape (samples, parameters).

        Parameters
        ----------
        random : numpy.random.Generator
            The source of randomness.
        samples : int
            The number of circuits.

        Returns
        -------
        numpy.ndarray
            The derivative of the cost with respect to each angle, one row per circuit.
        """
        shape = samples, self.depth * self.qubits
        return self.gradients_at(2 * np.pi * random.random(shape), random.integers(3, size=shape))

    def gradients_at(self, angles: Array, axes: Array) -> Array:
        """Return the gradients for given angles and axes (0, 1, 2 for X, Y, Z). Qubit 0 is the lowest bit.

        Parameters
        ----------
        angles, axes : numpy.ndarray
            The angle and the axis of each rotation, layer by layer, with shape (samples, depth * qubits).

        Returns
        -------
        numpy.ndarray
            The derivative of the cost with respect to each angle, with the same shape.

        Examples
        --------
        >>> QubitExperiment(qubits=2, depth=1).gradients_at(np.zeros((1, 2)), np.array([[1, 1]])).round(12).tolist()
        [[-0.5, -0.5]]
        """
        validate_memory(self.bytes_per_worker, self.row_key)
        generator = np.array([[0, -1j], [0, 1], [-1j, 0]])[axes]
        unitary = np.cos(angles / 2)[..., None] * [1, 0] + np.sin(angles / 2)[..., None] * generator
        gates = lanes.pack_samples(np.concatenate([unitary, generator], axis=-1).reshape(len(angles), -1))
        state, costate = lanes.allocate_aligned(2**self.qubits, 2), lanes.allocate_aligned(2**self.qubits, 2)
        gradients = lanes.allocate_aligned(len(gates), angles.shape[1])
        compute_cost_gradients(gates, self.qubits, self._build_diagonals(), state, costate, gradients)
        return lanes.unpack_samples(gradients, len(angles))

    def _build_diagonals(self) -> CircuitDiagonals:
        """Return the initial state, the CZ chain and Z0 Z1 as vectors over the computational basis."""

        def count_set_bits(bits: Array) -> Array:
            return np.bitwise_count(bits).astype(int)

        basis = np.arange(2**self.qubits)
        return CircuitDiagonals(
            initial_state=np.cos(np.pi / 8) ** self.qubits * np.tan(np.pi / 8) ** count_set_bits(basis),
            entangler=(-1.0)
            ** count_set_bits(basis & (basis >> 1)),  # a sign for each pair of neighbours that are both 1
            observable=(-1.0) ** count_set_bits(basis & 0b11),
        )
