"""The rectangular (Clements) mesh of two-mode cells, its angle distributions, and its reverse-mode derivatives."""

import re
from dataclasses import dataclass
from functools import cached_property

import networkx
import numpy as np

from reptheory.errors import InputError
from reptheory.model.circuits import iter_rectangular_cells
from reptheory.parsing.angle_input import parse_distribution
from simulators.kernels import lanes
from simulators.kernels.jit_compilation import compile_kernel
from simulators.kernels.lanes import Array
from simulators.kernels.simd import SimdType, as_complex, conj, load, real, store, times_i

_INITIALISATION_HINT = "Use uniform, beta, haar, arcsin, uniform(a,b) or normal(centre,standard deviation)."


@compile_kernel
def compute_phase_factor(tangents: Array, index: int) -> SimdType:
    """Return exp(ix) from tangents[index] = tan(x/2). One tangent is several times cheaper than a sine and a cosine."""
    t = load(tangents, index)
    return (1.0 - t * t + times_i(t + t)) * (1.0 / (1.0 + t * t))


@compile_kernel
def propagate_columns(cells: Array, input_modes: Array, tangents: Array, columns: Array) -> None:
    """Set `columns` to the columns of the mesh's unitary for `input_modes`, stored consecutively."""
    modes = len(columns) // len(input_modes)
    columns[:] = 0
    for photon in range(len(input_modes)):
        store(columns, photon * modes + input_modes[photon], as_complex(1.0))
    for cell in range(len(cells)):
        splitter_phase, phase = compute_phase_factor(tangents, 2 * cell), compute_phase_factor(tangents, 2 * cell + 1)
        cos, sin = real(splitter_phase), real(times_i(conj(splitter_phase)))
        for upper in range(cells[cell], len(columns), modes):
            a, b = load(columns, upper), load(columns, upper + 1)
            store(columns, upper, phase * (cos * a + sin * times_i(b)))
            store(columns, upper + 1, cos * b + sin * times_i(a))


@compile_kernel
def backpropagate_columns(
    cells: Array, modes: int, tangents: Array, columns: Array, gradient: Array, out: Array
) -> None:
    """Invert the cells on `columns` and their `gradient` in place, and store each angle's derivative in `out`."""
    for cell in range(len(cells) - 1, -1, -1):
        splitter_phase, phase = (
            compute_phase_factor(tangents, 2 * cell),
            conj(compute_phase_factor(tangents, 2 * cell + 1)),
        )
        cos, sin = real(splitter_phase), real(times_i(conj(splitter_phase)))
        theta_derivative = phi_derivative = real(0.0)
        for upper in range(cells[cell], len(columns), modes):
            a, b = phase * load(columns, upper), load(columns, upper + 1)
            g, h = phase * load(gradient, upper), load(gradient, upper + 1)
            phi_derivative += real(conj(g) * times_i(a))
            theta_derivative += real(conj(g) * times_i(b) + conj(h) * times_i(a))
            store(columns, upper, cos * a - sin * times_i(b))
            store(columns, upper + 1, cos * b - sin * times_i(a))
            store(gradient, upper, cos * g - sin * times_i(h))
            store(gradient, upper + 1, cos * h - sin * times_i(g))
        store(out, 2 * cell, 0.5 * theta_derivative)
        store(out, 2 * cell + 1, phi_derivative)


@dataclass(frozen=True)
class Mesh:
    """A rectangular mesh of m columns of cells, each a beam splitter followed by a phase shifter.

    A cell is diag(exp(i phi), 1) [[cos(theta/2), i sin(theta/2)], [i sin(theta/2), cos(theta/2)]]. The layout is
    that of `Circuit.rectangular`. The angles are ordered theta, phi, cell by cell.

    Parameters
    ----------
    modes : int
        The number of modes m.

    Examples
    --------
    >>> Mesh(2).unitaries(np.array([[np.pi, 0]])).round(12) + 0
    array([[[0.+0.j, 0.+1.j],
            [0.+1.j, 0.+0.j]]])
    """

    modes: int

    @cached_property
    def cells(self) -> Array:
        """The upper mode of each cell, in the order in which the cells are applied."""
        return np.array(list(iter_rectangular_cells(self.modes, self.modes)), dtype=np.int64)

    @property
    def parameters(self) -> int:
        """The number of angles, m(m - 1)."""
        return self.modes * (self.modes - 1)

    @cached_property
    def sensitivity_indices(self) -> Array:
        """For each cell, the number of inputs and outputs that are connected to it, minus (m + 1)."""
        graph = networkx.DiGraph()
        last_nodes: list[str | int] = [f"in {mode}" for mode in range(self.modes)]
        for cell, j in enumerate(self.cells):
            graph.add_edges_from([(last_nodes[j], cell), (last_nodes[j + 1], cell)])
            last_nodes[j] = last_nodes[j + 1] = cell
        graph.add_edges_from((node, f"out {mode}") for mode, node in enumerate(last_nodes))
        connected_nodes = (
            networkx.ancestors(graph, cell) | networkx.descendants(graph, cell) for cell in range(len(self.cells))
        )
        return np.array([sum(isinstance(node, str) for node in nodes) - self.modes - 1 for nodes in connected_nodes])

    def draw(self, random: np.random.Generator, samples: int, init: str) -> Array:
        """Return random angles with shape (samples, parameters).

        Parameters
        ----------
        random : numpy.random.Generator
            The source of randomness.
        samples : int
            The number of circuits.
        init : str
            The distribution of the angles: haar, or a distribution such as uniform, beta or normal(0,1/2).

        Returns
        -------
        numpy.ndarray
            One row of angles per circuit.

        Examples
        --------
        >>> Mesh(4).draw(np.random.default_rng(0), 5, "haar").shape
        (5, 12)
        """
        u = random.random((samples, self.parameters))
        init = parse_initialisation(init)
        angles = parse_distribution("uniform" if init == "haar" else init).compute_quantiles(u, 2 * np.pi)
        if init == "haar":  # the crossing probability of a cell, to the power of its sensitivity, is uniform
            angles[:, ::2] = 2 * np.arcsin(u[:, ::2] ** (0.5 / self.sensitivity_indices))
        return angles

    def pack_tangents(self, angles: Array) -> Array:
        """Return tan(theta/4) and tan(phi/2) in the SIMD layout, as the kernels take `angles`."""
        if np.ndim(angles) != 2 or np.shape(angles)[1] != self.parameters or not np.isfinite(angles).all():
            raise InputError(
                f"The angles have shape {np.shape(angles)}. They must be finite, with shape"
                f" (samples, {self.parameters})."
            )
        packed = lanes.pack_samples(np.asarray(angles, dtype=float))
        packed *= np.tile([[0.25] * lanes.LANE_COUNT, [0.5] * lanes.LANE_COUNT], (self.parameters // 2, 1))
        return np.tan(packed, out=packed)

    def unitaries(self, angles: Array) -> Array:
        """Return the unitary for each row of angles.

        Parameters
        ----------
        angles : numpy.ndarray
            Finite angles with shape (samples, parameters).

        Returns
        -------
        numpy.ndarray
            A complex array with shape (samples, modes, modes).
        """
        tangents = self.pack_tangents(angles)
        columns = lanes.allocate_aligned(len(tangents), self.modes**2, 2)
        for group, out in zip(tangents, columns, strict=True):
            propagate_columns(self.cells, np.arange(self.modes), group, out)
        return lanes.unpack_samples(columns, len(angles)).reshape(-1, self.modes, self.modes).transpose(0, 2, 1)


def parse_initialisation(name: object) -> str:
    """Return the canonical name of an angle distribution. The paper's names, such as `uniform-random`, are accepted."""
    if re.fullmatch(r"haar([-_]random)?", str(name).strip().lower()):
        return "haar"
    return str(parse_distribution(str(name), _INITIALISATION_HINT, "initialisation"))
