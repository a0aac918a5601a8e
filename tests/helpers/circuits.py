"""A circuit text with every kind of component, and the numerical unitary of a circuit."""

import numpy as np

import reptheory as rt
from simulators.monte_carlo.circuit_sampler import CircuitRandomValues, CircuitSampler


def compute_circuit_unitary(circuit, values=None):
    circuit = rt.read_circuit(circuit)
    return CircuitSampler(circuit).build_unitaries(
        CircuitRandomValues(np.array([[values[x] for x in circuit.parameters]]), [])
    )[0]


CIRCUIT_TEXT = """\
# every kind of line
modes 4
Splitter 0 1 θ turns 2   # free
phase 1 π/4; phase 2 phi_1
splitter 1, 2 reflectivity 1/3
splitter 2 3 2pi/3
unitary 0 1 1/sqrt(2) * [[1, 1], [1, -1]]
permutation 0 1 2 -> 1 2 0
"""
