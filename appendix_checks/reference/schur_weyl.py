"""Reference Haar second moments by Schur-Weyl duality.

The partial swaps S_0, ..., S_n span the commutant of U(m) on two copies of the n-photon sector. S_i
exchanges i photons between the copies, and Tr[S_i X (x) X] = h_i / C(n,i)^2. The Haar average of X (x) X is
its projection on that span, which is diagonal in the two-row Young diagrams (2n - j, j). An element of the
commutant is the list of its coefficients on the S_i. The mode count m is a rational function or a rational.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

from flint import fmpq, fmpz_poly

from reptheory.exact.hypergeometric_sums import Argument
from reptheory.exact.rational_functions import RationalFunction

type FieldElement = fmpq | RationalFunction
type CommutantMap = Callable[[Sequence[FieldElement], Argument], list[FieldElement]]
"""The map on the commutant, at m modes, that is applied between the twirls of the state and of the observable."""


@cache
def compute_spherical_functions(n: int) -> list[list[fmpq]]:
    """Return the value of S_i on the part of two copies whose Young diagram is (2n - j, j), as entry [j][i].

    These are the spherical functions of (S_2n, S_n x S_n), which are Hahn polynomials. One more exchange takes S_i to
    S_(i+1) in (n-i)^2 of n^2 ways and to S_(i-1) in i^2, and has the value ((n-j)^2 - j) / n^2.
    """
    rows = []
    for j in range(n + 1):
        row = [fmpq(1)]
        for i in range(n):
            unchanged_count = 2 * i * (n - i)
            row.append((((n - j) ** 2 - j - unchanged_count) * row[i] - i**2 * row[i - 1]) / (n - i) ** 2)
        rows.append(row)
    return rows


def compute_two_row_dimensions(n: int, m: Argument) -> list[FieldElement]:
    """Return the dimension of the U(m) module with diagram (2n - j, j) for each j, by the Jacobi-Trudi formula."""
    one_row_dimensions: list[FieldElement] = [fmpq(1)]  # the dimensions for one row of 0, 1, ... boxes
    for size in range(2 * n + 1):
        one_row_dimensions.append(one_row_dimensions[-1] * (m + size) / (size + 1))
    return [
        one_row_dimensions[2 * n - j] * one_row_dimensions[j]
        - (one_row_dimensions[2 * n - j + 1] * one_row_dimensions[j - 1] if j else 0)
        for j in range(n + 1)
    ]


def compute_gram_matrix(
    left: Sequence[Sequence[FieldElement]], right: Sequence[Sequence[FieldElement]], m: Argument
) -> list[list[FieldElement]]:
    """Return Tr X Y for each X in `left` and each Y in `right`. For the S_i themselves this is the Gram matrix."""
    n = len(left[0]) - 1

    def compute_eigenvalues(element: Sequence[FieldElement]) -> list[FieldElement]:
        return [compute_dot_product(element, row) for row in compute_spherical_functions(n)]

    dimensions, right_eigenvalues = compute_two_row_dimensions(n, m), list(map(compute_eigenvalues, right))
    weighted = (
        [x * dimension for x, dimension in zip(compute_eigenvalues(element), dimensions, strict=True)]
        for element in left
    )
    return [[compute_dot_product(row, other) for other in right_eigenvalues] for row in weighted]


def compute_double_commutator(i: Argument, n: Argument, m: Argument) -> dict[int, FieldElement]:
    """Return sum_G [G (x) 1, [1 (x) G, S_i]] over an orthonormal basis of u(m), as a coefficient of each S_(i+change).

    On two photons, sum_G G (x) G swaps them; on one photon, sum_G G^2 is m. Each of the commutator's four terms picks
    the photon for a factor G by the copy that it is in after S_i, or by the copy that it was in before.
    """
    photons = {(0, 0): n - i, (0, 1): i, (1, 0): i, (1, 1): n - i}  # by (copy after, copy before)
    total: dict[int, FieldElement] = defaultdict(fmpq)
    for first_by, second_by, a, b in product((0, 1), (0, 1), photons, photons):
        if (a[first_by], b[second_by]) == (0, 1):
            sign, same_photon_count = (-1) ** (first_by + second_by), photons[a] if a == b else 0
            total[(b[1] - a[1]) * (b[0] - a[0])] += sign * (photons[a] * photons[b] - same_photon_count)
            total[0] += sign * same_photon_count * m
    return total


def apply_identity(element: Sequence[FieldElement], m: Argument) -> list[FieldElement]:
    """Return `element` unchanged. This commutant map gives the second moment E f^2."""
    return list(element)


def remove_identity_part(element: Sequence[FieldElement], m: Argument) -> list[FieldElement]:
    """Return `element` without its part along S_0, which is the squared mean. This commutant map gives Var f."""
    identity = [fmpq(1)] + [fmpq(0)] * (len(element) - 1)
    [[element_trace, identity_trace]] = compute_gram_matrix([identity], [element, identity], m)
    return [element[0] - element_trace / identity_trace, *element[1:]]


def apply_laplacian(element: Sequence[FieldElement], m: Argument) -> list[FieldElement]:
    """Return -1/m^2 times the double commutator of `element`.

    This commutant map gives E (df/dtheta)^2, averaged over the m^2 generators of an orthonormal basis.
    """
    n, image = len(element) - 1, defaultdict(list)
    for i, c in enumerate(element):
        for offset, factor in compute_double_commutator(i, n, m).items():
            image[i + offset].append(c * factor)
    return [-sum(image[i], fmpq(0)) / m**2 for i in range(n + 1)]


def compute_moment(
    commutant_map: CommutantMap, state: Sequence[FieldElement], observable: Sequence[FieldElement], m: int
) -> FieldElement:
    """Return the moment that `commutant_map` defines, from the traces Tr[S_i X (x) X] of `state` and `observable`.

    Examples
    --------
    >>> compute_moment(remove_identity_part, compute_fock_swap_traces((1, 1)), compute_fock_swap_traces((1, 1)), 2)
    4/45
    """
    return compute_dot_product(state, commutant_map(compute_twirl(tuple(observable), m), fmpq(m)))


@lru_cache(maxsize=64)
def compute_twirl(swap_traces: tuple[FieldElement, ...], m: int) -> list[FieldElement]:
    """Return the Haar average of X (x) X, for m >= 2. On each Young diagram it is a multiple of the projector."""
    n = len(swap_traces) - 1
    counts, coefficients = [math.comb(n, i) ** 2 for i in range(n + 1)], []
    levels = [x * count for x, count in zip(swap_traces, counts, strict=True)]
    for j, (row, dimension) in enumerate(
        zip(compute_spherical_functions(n), compute_two_row_dimensions(n, m), strict=True)
    ):
        # The projector on diagram j is normalisation * sum_i counts[i] row[i] S_i, as the rows are orthogonal.
        normalisation = fmpq(math.comb(2 * n, j) * (2 * n - 2 * j + 1), (2 * n - j + 1) * math.comb(2 * n, n))
        coefficients.append(compute_dot_product(levels, row) * normalisation**2 / dimension)
    columns = zip(*compute_spherical_functions(n), strict=True)
    return [compute_dot_product(coefficients, column) * count for column, count in zip(columns, counts, strict=True)]


class ProjectorVector(NamedTuple):
    """V_k, for which |P_k X|^2 = Tr[V_k X (x) X]."""

    casimir: FieldElement
    """The eigenvalue of minus the double commutator."""
    element: list[FieldElement]


@lru_cache(maxsize=16)
def compute_projector_vectors(n: int, m: int) -> list[ProjectorVector]:
    """Split the full swap S_n into eigenvectors of the double commutator, which is triangular on the S_i."""
    transitions = [compute_double_commutator(i, n, m) for i in range(n + 1)]
    remainder: list[FieldElement] = [fmpq(int(i == n)) for i in range(n + 1)]
    vectors = []
    for k in reversed(range(n + 1)):
        element = [remainder[i] * int(i == k) for i in range(n + 1)]
        for r in reversed(range(k)):
            element[r] = element[r + 1] * transitions[r + 1][-1] / (transitions[k][0] - transitions[r][0])
        remainder = [x - y for x, y in zip(remainder, element, strict=True)]
        vectors.append(ProjectorVector(-transitions[k][0], element))
    return vectors[::-1]


def compute_fock_swap_traces(pattern: Sequence[int]) -> list[fmpq]:
    """Return Tr[S_i X (x) X] for X = |s><s|: the probability that i photons from each copy occupy the same modes."""
    n = sum(pattern)
    generating_polynomial = math.prod(
        (fmpz_poly([math.comb(s, u) ** 2 for u in range(s + 1)]) for s in pattern), start=fmpz_poly([1])
    )
    return [fmpq(generating_polynomial[i], math.comb(n, i) ** 2) for i in range(n + 1)]


def compute_dot_product(left: Sequence[FieldElement], right: Sequence[FieldElement]) -> FieldElement:
    """Return the sum of the products."""
    return sum((x * y for x, y in zip(left, right, strict=True) if x != 0), fmpq(0))
