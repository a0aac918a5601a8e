"""A slow, dense, floating-point model of Fock space. It shares no code with the packages under test."""

import itertools
import math
from functools import cache

import numpy as np


@cache
def list_fock_states(m, n):
    return sorted((s for s in itertools.product(range(n + 1), repeat=m) if sum(s) == n), reverse=True)


@cache
def build_annihilation_matrix(i, m, n):
    """The matrix of a_i from n photons to n - 1."""
    matrix = np.zeros((len(list_fock_states(m, n - 1)), len(list_fock_states(m, n))))
    for column, s in enumerate(list_fock_states(m, n)):
        if s[i]:
            matrix[list_fock_states(m, n - 1).index((*s[:i], s[i] - 1, *s[i + 1 :])), column] = math.sqrt(s[i])
    return matrix


def build_hopping_matrix(i, j, m, n):
    """Return the matrix of adag_i a_j on `n` photons in `m` modes."""
    return build_annihilation_matrix(i, m, n).T @ build_annihilation_matrix(j, m, n) if n else np.zeros((1, 1))


def build_diagonal_matrix(function, m, n):
    return np.diag([float(function(s)) for s in list_fock_states(m, n)])


@cache
def compute_casimir_eigenspaces(m, n):
    """Orthonormal bases of the Casimir's eigenspaces with their eigenvalues, in ascending order."""
    identity = np.eye(len(list_fock_states(m, n)))

    def build_adjoint_action(i, j):
        return np.kron(build_hopping_matrix(i, j, m, n), identity) - np.kron(
            identity, build_hopping_matrix(i, j, m, n).T
        )

    values, vectors = np.linalg.eigh(
        sum(build_adjoint_action(i, j) @ build_adjoint_action(j, i) for i in range(m) for j in range(m))
    )
    return [(c, vectors[:, np.isclose(values, c, atol=1e-6)]) for c in sorted(set(np.rint(values)))]


def compute_variances(rho, observable, m, n):
    """Eq. (4) and (5), with the components found by diagonalising the Casimir."""
    terms = [
        (c, np.linalg.norm(v.T @ rho.ravel()) ** 2 * np.linalg.norm(v.T @ observable.ravel()) ** 2 / v.shape[1])
        for c, v in compute_casimir_eigenspaces(m, n)[1:]
    ]
    return sum(t for _, t in terms), sum(c * t for c, t in terms) / m**2


def compute_amplitude(unitary, output, source):
    """<output| pi(U) |source>, from the permanent's definition."""
    rows, columns = ([i for i, count in enumerate(s) for _ in range(count)] for s in (output, source))
    permanent = sum(
        math.prod(unitary[r, c] for r, c in zip(rows, p, strict=True)) for p in itertools.permutations(columns)
    )
    return permanent / math.sqrt(math.prod(map(math.factorial, (*output, *source))))


def to_array(operator):
    return np.array(operator.matrix().tolist(), dtype=complex)
