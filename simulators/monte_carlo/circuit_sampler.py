"""Random unitaries of a circuit, and the derivative of a cost with respect to each angle by the adjoint method."""

from typing import NamedTuple

import numpy as np

from reptheory.model.angle_distributions import UniformAngles
from reptheory.model.circuits import (
    AngleComponent,
    Circuit,
    CircuitComponent,
    Fixed,
    HaarBlock,
    Permutation,
    Phase,
    Rotation,
    Splitter,
    get_parameter_name,
)
from simulators.kernels.lanes import Array
from simulators.monte_carlo.random_unitaries import haar_unitaries

_PAULI_X = np.array([[0, 1], [1, 0]])
_ROTATION_GENERATOR = np.array([[0, -1], [1, 0]])


class CircuitRandomValues(NamedTuple):
    """The random angles and Haar blocks of a batch of circuit samples."""

    angles: Array
    """The angles, with shape (samples, parameters)."""
    haar_blocks: list[Array]
    """The sampled unitaries of each Haar block."""


class _ComponentMatrices(NamedTuple):
    """One circuit component, evaluated for a batch of samples."""

    modes: list[int]
    matrices: Array
    """One matrix per sample, or a single matrix if the component is fixed."""
    generator: Array | None
    """The matrix G with dM/d(angle) = G M for the component's matrix M, or None if it has no free angle."""


class CircuitSampler:
    """Samples the floating-point unitaries of a circuit, and differentiates a cost through them.

    Examples
    --------
    >>> sampler = CircuitSampler(Circuit(2, [Splitter((0, 1), "t")]))
    >>> sampler.build_unitaries(CircuitRandomValues(np.array([[np.pi]]), [])).round(12) + 0
    array([[[0.+0.j, 0.+1.j],
            [0.+1.j, 0.+0.j]]])
    """

    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        parametrised_components = [
            component for component in circuit.components if get_parameter_name(component) is not None
        ]
        two_turn_names = {x.name for x in parametrised_components if isinstance(x, Splitter) and x.turns == 2}
        self._periods = np.array([2 * np.pi * (1 + (name in two_turn_names)) for name in circuit.parameters])
        self._data_values = np.array([float(dict(circuit.data_values)[name]) for name in circuit.data])
        index_by_name = {name: index for index, name in enumerate(circuit.parameters + circuit.data)}
        self._angle_indices = np.array(
            [index_by_name[str(get_parameter_name(x))] for x in parametrised_components], int
        )
        self._multiples = np.array([x.multiple for x in parametrised_components if isinstance(x, AngleComponent)])
        self._haar_block_sizes = [
            len(component.modes) for component in circuit.components if isinstance(component, HaarBlock)
        ]
        self._fixed_matrices = [_get_fixed_matrix(component) for component in circuit.components]
        self.elements_per_sample = 4 * len(parametrised_components) + sum(size**2 for size in self._haar_block_sizes)
        """The number of complex values stored per sample."""

    def spawn_streams(self, seed: list[int]) -> list[np.random.Generator]:
        """Return a random stream for the angles and one per Haar block, so that batching changes no sample."""
        return np.random.default_rng(seed).spawn(1 + len(self._haar_block_sizes))

    def sample_random_values(self, streams: list[np.random.Generator], sample_count: int) -> CircuitRandomValues:
        """Return angles from the circuit's distribution, and Haar-random blocks."""
        blocks = [
            haar_unitaries(stream, sample_count, modes=size)
            for stream, size in zip(streams[1:], self._haar_block_sizes, strict=True)
        ]
        probabilities = streams[0].random((sample_count, len(self._periods)))
        angles = UniformAngles().compute_quantiles(probabilities, self._periods)
        for index, name in enumerate(self.circuit.parameters):
            if distribution := self.circuit.distributions.get(name):
                angles[:, index] = distribution.compute_quantiles(probabilities[:, index], self._periods[index])
        return CircuitRandomValues(angles, blocks)

    def build_unitaries(self, random_values: CircuitRandomValues) -> Array:
        """Return the unitary of each sample."""
        unitaries = np.tile(np.eye(self.circuit.modes, dtype=complex), (len(random_values.angles), 1, 1))
        for modes, matrices, _ in self._evaluate_components(random_values):
            unitaries[:, modes] = _multiply_small_matrices(matrices, unitaries[:, modes])
        return unitaries

    def compute_derivatives(self, random_values: CircuitRandomValues, unitaries: Array, gradient: Array) -> Array:
        """Return the derivatives with shape (samples, parameters) of a cost with df = Re Tr(gradient+ dU).

        The components are inverted on `unitaries` and on `gradient`, from the last to the first.
        """
        stacked, m, derivatives = np.concatenate([unitaries, gradient], axis=2), self.circuit.modes, []
        for modes, matrices, generator in reversed(self._evaluate_components(random_values)):
            rows = stacked[:, modes]
            if generator is not None:
                derivatives.append(
                    np.vecdot(rows[..., m:], _multiply_small_matrices(generator, rows[..., :m])).real.sum(axis=1)
                )
            stacked[:, modes] = _multiply_small_matrices(matrices.conj().mT, rows)
        totals = np.zeros((len(self._periods) + len(self._data_values), len(unitaries)))
        for index, multiple, derivative in zip(self._angle_indices, self._multiples, derivatives[::-1], strict=True):
            totals[index] += multiple * derivative
        return totals[: len(self._periods)].T

    def _evaluate_components(self, random_values: CircuitRandomValues) -> list[_ComponentMatrices]:
        """Return the matrices of each component for `random_values`, in circuit order."""
        named_angles = np.hstack([random_values.angles, np.tile(self._data_values, (len(random_values.angles), 1))])
        component_angles = named_angles[:, self._angle_indices] * self._multiples
        angles, blocks, evaluated = iter(component_angles.T[:, :, None, None]), iter(random_values.haar_blocks), []
        for component, fixed_matrix in zip(self.circuit.components, self._fixed_matrices, strict=True):
            modes = list(component.modes)
            if fixed_matrix is not None:
                evaluated.append(_ComponentMatrices(modes, fixed_matrix, None))
            elif isinstance(component, HaarBlock):
                evaluated.append(_ComponentMatrices(modes, next(blocks), None))
            elif isinstance(component, Phase):
                evaluated.append(_ComponentMatrices(modes, np.exp(1j * next(angles)), np.array([[1j]])))
            elif isinstance(component, Rotation):
                angle = next(angles)
                matrices = np.cos(angle) * np.eye(2) + np.sin(angle) * _ROTATION_GENERATOR
                evaluated.append(_ComponentMatrices(modes, matrices, _ROTATION_GENERATOR))
            else:
                half_angle = next(angles) / 2
                evaluated.append(
                    _ComponentMatrices(
                        modes, np.cos(half_angle) * np.eye(2) + 1j * np.sin(half_angle) * _PAULI_X, 0.5j * _PAULI_X
                    )
                )
        return evaluated


def _get_fixed_matrix(component: CircuitComponent) -> Array | None:
    """Return the matrix of `component`, or None if it is random."""
    if isinstance(component, Fixed):
        return np.array([[complex(x) for x in row] for row in component.matrix])
    if isinstance(component, Permutation):
        return np.equal.outer(component.modes, component.images).astype(complex)
    if isinstance(component, Phase) and component.value is not None:
        return np.array([[complex(component.value)]])
    return None


def _multiply_small_matrices(matrices: Array, rows: Array) -> Array:
    """Return matrices @ rows. Sizes 1 and 2 are expanded by hand, because NumPy is slow on many small matrices."""
    if rows.shape[1] > 2:
        return matrices @ rows
    first_term = matrices[..., :1] * rows[:, :1]
    return first_term if rows.shape[1] == 1 else first_term + matrices[..., 1:] * rows[:, 1:]
