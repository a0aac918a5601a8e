"""A dense float model of fermions, by Jordan-Wigner matrices on all 2^m states. It shares no code with the packages."""

from functools import cache, reduce
from itertools import product

import numpy as np


@cache
def build_annihilators(modes):
    lowering, parity = np.array([[0, 1], [0, 0]]), np.diag([1, -1])
    return [reduce(np.kron, [parity] * i + [lowering] + [np.eye(2)] * (modes - i - 1)) for i in range(modes)]


def list_basis(modes, particles):
    return [s for s in product((1, 0), repeat=modes) if sum(s) == particles]


def build_ket(pattern, modes):
    """Return the creation operators of `pattern`, in ascending order of modes, as a matrix."""
    creators = [a.T for a, count in zip(build_annihilators(modes), pattern, strict=False) if count]
    return reduce(np.matmul, creators, np.eye(2**modes))


def restrict_to_sector(matrix, modes, particles):
    kets = np.array([build_ket(s, modes)[:, 0] for s in list_basis(modes, particles)])
    return kets @ matrix @ kets.T


def draw_factor(rng, modes):
    """Return the text and the matrix of a random number-conserving operator."""
    a, identity = build_annihilators(modes), np.eye(2**modes)
    i, j, k, h = rng.integers(modes, size=4)
    qubit = rng.integers(modes // 2)
    hop = a[2 * qubit].T @ a[2 * qubit + 1]
    s = rng.integers(2, size=rng.integers(1, modes))
    t = rng.permutation(s)
    vacuum = reduce(np.matmul, [a[mode] @ a[mode].T for mode in range(len(s))])
    ket_bra = f"|{','.join(map(str, s))}><{','.join(map(str, t))}|"
    choices = [
        (f"adag{i}*a{j}", a[i].T @ a[j]),
        (f"a{i}*adag{j}", a[i] @ a[j].T),
        (f"a{i}*adag{j}*adag{k}*a{h}", a[i] @ a[j].T @ a[k].T @ a[h]),
        (f"a{i}*parity({j})*adag{k}", a[i] @ (identity - 2 * a[j].T @ a[j]) @ a[k].T),
        (f"click({i})", a[i].T @ a[i]),
        (f"Y{qubit}", -1j * hop + 1j * hop.T),
        (ket_bra, build_ket(s, modes) @ vacuum @ build_ket(t, modes).T),
    ]
    return choices[rng.integers(len(choices))]


def compute_haar_moments(state, observable, annihilators):
    """Return the mean, variance and gradient variance of two matrices on one sector, by diagonalising the Casimir.

    `annihilators` map that sector to the next lower one.
    """
    modes, identity = len(annihilators), np.eye(len(state))
    generators = [[a.conj().T @ b for b in annihilators] for a in annihilators]
    adjoints = [[np.kron(g, identity) - np.kron(identity, g.T) for g in row] for row in generators]
    casimir = sum(adjoints[i][j] @ adjoints[j][i] for i, j in product(range(modes), repeat=2))
    values, vectors = np.linalg.eigh(casimir)
    values = values.round().astype(int)
    state_part, observable_part = (abs(vectors.conj().T @ x.ravel()) ** 2 for x in (state, observable))
    terms = {c: state_part[values == c].sum() * observable_part[values == c].mean() for c in set(values) - {0}}
    mean = np.trace(observable).real / len(state)
    return mean, sum(terms.values()), sum(c * term for c, term in terms.items()) / modes**2
