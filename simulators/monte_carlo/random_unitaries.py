"""Haar-random unitary and orthogonal matrices."""

import numpy as np

from simulators.kernels import lanes
from simulators.kernels.gram_schmidt import orthonormalise_columns
from simulators.kernels.lanes import Array


def haar_unitaries(random: np.random.Generator, samples: int, *, modes: int, columns: int | None = None) -> Array:
    """Return Haar-random unitaries, or only their first columns, with shape (samples, modes, columns).

    Gram-Schmidt on Gaussian columns is the QR decomposition with a positive diagonal, whose Q is exactly
    Haar-distributed. Sampling in several calls gives the same matrices as sampling in one.

    Parameters
    ----------
    random : numpy.random.Generator
        The source of randomness.
    samples : int
        The number of matrices.
    modes : int
        The dimension of each unitary.
    columns : int, optional
        The number of columns to return. By default, all.

    Returns
    -------
    numpy.ndarray
        A complex array with shape (samples, modes, columns).

    Examples
    --------
    >>> u = haar_unitaries(np.random.default_rng(0), 1, modes=3)[0]
    >>> np.allclose(u @ u.conj().T, np.eye(3))
    True
    """
    columns = modes if columns is None else min(columns, modes)
    entries = random.standard_normal((samples, 2 * columns * modes)).view(complex)
    if samples > lanes.MAX_SCALAR_SAMPLES:
        groups = lanes.pack_samples(entries)
        orthonormalise_columns(groups, modes)
        entries = lanes.unpack_samples(groups, samples)
    else:
        orthonormalise_columns(entries, modes)
    return entries.reshape(samples, columns, modes).transpose(0, 2, 1)


def sample_orthogonal_matrices(random: np.random.Generator, samples: int, *, modes: int) -> Array:
    """Return Haar-random elements of O(`modes`), as a complex array with shape (samples, modes, modes).

    Examples
    --------
    >>> matrices = sample_orthogonal_matrices(np.random.default_rng(0), 100, modes=3)
    >>> set(np.linalg.det(matrices).real.round().tolist()) == {-1, 1}
    True
    """
    q, r = np.linalg.qr(random.standard_normal((samples, modes, modes)))
    return (q * np.sign(np.diagonal(r, axis1=1, axis2=2))[:, None, :]).astype(complex)
