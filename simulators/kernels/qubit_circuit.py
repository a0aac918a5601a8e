"""Layers of one-qubit rotations between diagonal gates, with the gradient of a diagonal cost by the adjoint method.

A 2x2 matrix [[diagonal, -conj(lower)], [lower, conj(diagonal)]] is given by its first column.
"""

from typing import NamedTuple

from simulators.kernels.jit_compilation import compile_kernel
from simulators.kernels.lanes import Array
from simulators.kernels.simd import SimdType, as_complex, conj, load, real, store

_VALUES_PER_GATE = 4


class CircuitDiagonals(NamedTuple):
    """The initial state and two diagonal operators, each as one real number per basis state."""

    initial_state: Array
    entangler: Array
    """The gate after each layer. It is its own inverse."""
    observable: Array


@compile_kernel
def _apply_qubit_gate(state: Array, stride: int, diagonal: SimdType, lower: SimdType) -> None:
    """Apply the matrix with first column (diagonal, lower) to the qubit whose bit has the value `stride`."""
    for start in range(0, len(state), 2 * stride):
        for i in range(start, start + stride):
            a, b = load(state, i), load(state, i + stride)
            store(state, i, diagonal * a - conj(lower) * b)
            store(state, i + stride, lower * a + conj(diagonal) * b)


@compile_kernel
def _compute_matrix_element(costate: Array, state: Array, stride: int, diagonal: SimdType, lower: SimdType) -> SimdType:
    """Return Re <costate| matrix |state>, for a matrix on the qubit with this stride."""
    total = real(0.0)
    for start in range(0, len(state), 2 * stride):
        for i in range(start, start + stride):
            a, b = load(state, i), load(state, i + stride)
            g, h = load(costate, i), load(costate, i + stride)
            total += real(conj(g) * (diagonal * a - conj(lower) * b) + conj(h) * (lower * a + conj(diagonal) * b))
    return total


@compile_kernel
def _apply_diagonal(state: Array, factors: Array) -> None:
    for i in range(len(state)):
        store(state, i, load(state, i) * factors[i])


@compile_kernel
def compute_cost_gradients(
    gates: Array, qubits: int, diagonals: CircuitDiagonals, state: Array, costate: Array, out: Array
) -> None:
    """Fill `out` with the derivative of the cost in each gate's angle.

    `gates` stores each gate as its unitary exp(-i theta P / 2) and then its generator -iP. `state` and `costate`
    are work buffers.
    """
    gate_count = out.shape[1]
    for group in range(len(gates)):
        values = gates[group]
        for i in range(len(state)):
            store(state, i, as_complex(diagonals.initial_state[i]))
        for gate in range(gate_count):
            qubit, gate_offset = gate % qubits, _VALUES_PER_GATE * gate
            _apply_qubit_gate(state, 1 << qubit, load(values, gate_offset), load(values, gate_offset + 1))
            if qubit == qubits - 1:
                _apply_diagonal(state, diagonals.entangler)

        # Backward pass: invert each gate on the state and on the costate O |state>, and compute its derivative.
        for i in range(len(state)):
            store(costate, i, load(state, i) * diagonals.observable[i])
        for gate in range(gate_count - 1, -1, -1):
            qubit, gate_offset = gate % qubits, _VALUES_PER_GATE * gate
            if qubit == qubits - 1:
                _apply_diagonal(state, diagonals.entangler)
                _apply_diagonal(costate, diagonals.entangler)
            derivative = _compute_matrix_element(
                costate, state, 1 << qubit, load(values, gate_offset + 2), load(values, gate_offset + 3)
            )
            store(out[group], gate, derivative)
            for vector in (state, costate):
                _apply_qubit_gate(
                    vector, 1 << qubit, conj(load(values, gate_offset)), -1.0 * load(values, gate_offset + 1)
                )
