"""Random matrices from each group of `integrate`."""

import numpy as np

import reptheory as rt
from simulators.monte_carlo.random_unitaries import sample_orthogonal_matrices


def sample_matrices(group, modes, count):
    rng, form = np.random.default_rng(5), np.kron(np.eye(modes // 2), [[0, 1], [-1, 0]])
    if group == "orthogonal":
        return sample_orthogonal_matrices(rng, count, modes=modes)
    if group == "symplectic":  # the polar factor of a Gaussian quaternion matrix
        z = rng.standard_normal((count, modes, modes)) + 1j * rng.standard_normal((count, modes, modes))
        left, _, right = np.linalg.svd(z + form @ z.conj() @ form.T)
        return left @ right
    v = rt.haar_unitaries(rng, count, modes=modes)
    if group == "unitary":
        return v
    return v @ v.mT if group == "coe" else v @ form @ v.mT @ form.T
