"""Random fermionic problems and circuits, evaluated with OpenFermion's Jordan-Wigner matrices."""

from functools import cache, reduce
from typing import NamedTuple

import numpy as np
import pytest
from scipy.linalg import expm, logm

from tests.helpers.fermion_oracle import list_basis

FIXED_MATRIX = np.array([[1, 2j, 2], [2, 1j, -2], [2, -2j, 1]]) / 3
FIXED_TEXT = "[[1,2*I,2],[2,I,-2],[2,-2*I,1]]/3"
GENERATORS = {"phase": [[1j]], "splitter": [[0, 0.5j], [0.5j, 0]], "rotation": [[0, -1], [1, 0]]}


@cache
def get_annihilators(modes):
    openfermion = pytest.importorskip("openfermion")
    return [openfermion.get_sparse_operator(openfermion.FermionOperator(f"{i}"), modes).toarray() for i in range(modes)]


def lift_generator(matrix, indices, modes):
    """Return the sum of matrix[i, j] adag_i a_j over the modes `indices`."""
    a = [get_annihilators(modes)[index] for index in indices]
    return sum(x * a[i].T @ a[j] for (i, j), x in np.ndenumerate(np.array(matrix)))


def lift_unitary(matrix, indices, modes):
    return expm(lift_generator(logm(np.array(matrix, complex)), indices, modes))


class DenseProblem(NamedTuple):
    options: dict
    ket: np.ndarray
    observable: np.ndarray


def draw_problem(rng, modes, particles, *, postselect=False, transmittance=None):
    """Return a complex superposition and an observable with one-body and two-body hopping."""
    a, basis = get_annihilators(modes), list_basis(modes, particles)
    patterns = [basis[i] for i in rng.choice(len(basis), min(3, len(basis)), replace=False)]
    amplitudes = list(zip(["1", "2*I", "(I-1)"], [1, 2j, 1j - 1], patterns, strict=False))
    state = " + ".join(f"{text}*|{','.join(map(str, s))}>" for text, _, s in amplitudes)
    ket = sum(
        c * reduce(np.matmul, [a[i].T for i in np.flatnonzero(s)], np.eye(2**modes))[:, 0] for _, c, s in amplitudes
    )
    (i, j), (p, q), (r, s) = (rng.choice(modes, 2, replace=False) for _ in range(3))
    text = (
        f"(1+I)*adag{i}*a{j} + (1-I)*adag{j}*a{i} + adag{p}*adag{q}*a{r}*a{s} + adag{s}*adag{r}*a{q}*a{p} + n{p}*n{i}"
    )
    half = (1 + 1j) * a[i].T @ a[j] + a[p].T @ a[q].T @ a[r] @ a[s] + a[p].T @ a[p] @ a[i].T @ a[i] / 2
    observable = half + half.conj().T
    options = {"state": state, "observable": text, "statistics": "fermion"}
    if postselect:
        options["postselect"] = "[0,2]<=1 & [1,2]>=1"
        n = [np.diag(x.T @ x).real for x in a]
        accepted = (n[0] + n[2] <= 1) & (n[1] + n[2] >= 1)
        observable = observable * np.outer(accepted, accepted)
    if transmittance:
        options["transmittance"] = transmittance
        for x in a:
            no_loss = np.eye(2**modes) + (float(transmittance) ** 0.5 - 1) * x.T @ x
            observable = no_loss @ observable @ no_loss + (1 - float(transmittance)) * x.T @ observable @ x
    return DenseProblem(options, ket / np.linalg.norm(ket), observable)


def draw_circuit(rng, modes):
    """Return the text of a circuit on arbitrary modes, and its gates as (matrix, period), with no period if fixed."""
    lines, gates = [f"modes {modes}"], []
    kinds = ["rotation", "splitter", rng.choice(list(GENERATORS)), "unitary", "permutation", "fixed rotation"]
    for index, kind in enumerate(rng.permutation(kinds)):
        indices = rng.choice(modes, {"phase": 1, "unitary": 3, "permutation": 3}.get(kind, 2), replace=False)
        mode_list = " ".join(map(str, indices))
        if kind in GENERATORS:
            turns = rng.integers(1, 3) if kind == "splitter" else 1
            lines.append(f"{kind} {mode_list} t{index}" + (" turns 2" if turns == 2 else ""))
            gates.append((lift_generator(GENERATORS[kind], indices, modes), 2 * np.pi * turns))
            continue
        line, matrix = {
            "unitary": (f"unitary {mode_list} {FIXED_TEXT}", FIXED_MATRIX),
            "permutation": (
                f"permutation {mode_list} -> {' '.join(map(str, np.roll(indices, -1)))}",
                np.roll(np.eye(3), 1, axis=0),
            ),
            "fixed rotation": (f"rotation {mode_list} pi/4", np.array([[1, -1], [1, 1]]) / 2**0.5),
        }[kind]
        lines.append(line)
        gates.append((lift_unitary(matrix, indices, modes), None))
    return "; ".join(lines), gates


def integrate_circuit(gates, ket, observable):
    """Return the mean, the variance and each gradient variance, by Gauss-Legendre quadrature over the angles."""
    nodes, node_weights = np.polynomial.legendre.leggauss(20)
    kets, weights = ket[None, None], np.ones(1)  # kets[0] is the state, and kets[k] its derivative by angle k
    for matrix, period in gates:
        if period is None:
            kets = kets @ matrix.T
            continue
        unitaries = np.array([expm(matrix * (x + 1) * period / 2) for x in nodes])
        kets = (kets[:, None] @ unitaries.mT).reshape(len(kets), -1, len(ket))
        kets, weights = np.concatenate([kets, kets[:1] @ matrix.T]), np.kron(node_weights / 2, weights)
    values = np.vecdot(kets, kets[0] @ observable.T).real
    values[1:] *= 2
    return [values[0] @ weights, *(values**2 @ weights - (values @ weights) ** 2)]


def build_qubit_gate(matrix, first_qubit, qubit_count):
    return reduce(np.kron, [np.eye(2**first_qubit), matrix, np.eye(2 ** (qubit_count - first_qubit - 2))])
