"""The variances of the Fourier coefficients of an encoded cost, from explicit matrices and without characters."""

from collections import defaultdict
from itertools import product

from flint import fmpq, fmpq_mat

from appendix_checks.reference.rotation_invariants import MonomialSector


def compute_fourier_variances(
    sector: MonomialSector, density: fmpq_mat, observable: fmpq_mat, eigenvalues: list[int], particles: int
) -> dict[int, fmpq]:
    """Return the variance at each frequency w >= 0 where it is not zero, for the generator sum_i eigenvalues[i] n_i.

    The coefficient c_w is the sum of rho'[s, t] O'[t, s] over the pairs of patterns whose energies differ by w, where
    rho' and O' are rotated by independent unitaries. So E c_w c_-w needs only the mean of two copies of each.
    """
    modes, size = len(eigenvalues), density.nrows()
    generator = sector.build_diagonal(lambda s: sum(x * count for x, count in zip(eigenvalues, s, strict=True)))
    commutators = {(i, j): _build_commutator(sector.build_hopping(i, j)) for i, j in product(range(modes), repeat=2)}
    states, observables = (_average_two_copies(x, commutators, modes, particles) for x in (density, observable))
    pairs = defaultdict(list)
    for s, t in product(range(size), repeat=2):
        pairs[int(generator[s, s] - generator[t, t])].append((s, t))
    mean = sum((observable[s, s] for s in range(size)), fmpq(0)) / size
    variances = {
        w: sum(
            (
                states[s * size + t, v * size + u] * observables[t * size + s, u * size + v]
                for (s, t), (u, v) in product(pairs[w], repeat=2)
            ),
            -(mean**2) * (w == 0),
        )
        for w in sorted(pairs)
        if w >= 0
    }
    return {w: variance for w, variance in variances.items() if variance}


def _build_commutator(matrix: fmpq_mat) -> fmpq_mat:
    """Return the matrix of X -> [`matrix`, X] on operators that are flattened by rows."""
    pairs = list(product(range(matrix.nrows()), repeat=2))
    return fmpq_mat([[matrix[s, u] * (t == v) - matrix[v, t] * (s == u) for u, v in pairs] for s, t in pairs])


def _average_two_copies(
    operator: fmpq_mat, commutators: dict[tuple[int, int], fmpq_mat], modes: int, particles: int
) -> fmpq_mat:
    """Return the Haar mean of two copies of `operator`: their projection on the kernel of the Casimir operator."""
    column = fmpq_mat([[entry] for entry in operator.entries()])
    copies = column * column.transpose()
    casimir = sum((x * commutators[j, i] for (i, j), x in commutators.items()), 0 * copies)
    for eigenvalue in range(2, 4 * particles * (2 * particles + modes - 1) + 1, 2):  # all eigenvalues are even
        half_image = sum(
            (x * copies * commutators[j, i].transpose() for (i, j), x in commutators.items()), casimir * copies
        )
        copies -= (half_image + half_image.transpose()) / eigenvalue
    return copies
