"""The frame operator S of photon counting after a Haar unitary, and equivariant maps in terms of reduced operators.

S(X) = E sum_s <s|pi(U) X pi(U)+|s> pi(U)+|s><s|pi(U) is the twirl of the map that keeps the diagonal of X. That map
projects on the weight 0, so by Schur's lemma S multiplies component k by the dimension of that weight space over d_k.
"""

import math
from collections.abc import Mapping

from flint import fmpq

from reptheory.exact.domains import Argument, Coefficient
from reptheory.representations.dual_pairs import DualPair


def compute_frame_eigenvalue(dual_pair: DualPair, k: Argument, m: Argument) -> Coefficient:
    """Return s_k, the eigenvalue of the frame operator on component k, which must exist. It is independent of n.

    Examples
    --------
    >>> from reptheory.representations.dual_pairs import BOSONIC_PAIR
    >>> [compute_frame_eigenvalue(BOSONIC_PAIR, k, 4) for k in range(4)]
    [1, 1/5, 1/14, 1/30]
    """
    return dual_pair.compute_diagonal_dimension(k, m) / dual_pair.compute_weyl_dimension(k, m)


def list_components(dual_pair: DualPair, m: int, n: int) -> range:
    """Return the indices k of the components of the operators on n particles in m modes."""
    max_component = dual_pair.get_max_component(m, n)
    assert isinstance(max_component, int)
    return range(max_component + 1)


def compute_inverse_frame_weights(
    dual_pair: DualPair, *, modes: int, photons: int, degree: int, component: int | None = None
) -> Mapping[int, fmpq]:
    """Return the weights w_r with S^-1(:X:) = sum_r w_r :X_r: on the sector of `photons` particles.

    X is an operator on `degree` particles, and X_r = L^(degree-r) X / (degree-r)! is its reduced operator on r
    particles. :X_r: = R^(n-r) X_r / (n-r)! is the normal-ordered polynomial of degree r that equals X_r on r particles.
    With `component` = k, the weights are those of S^-1 P_k.

    Examples
    --------
    >>> from reptheory.representations.dual_pairs import BOSONIC_PAIR
    >>> compute_inverse_frame_weights(BOSONIC_PAIR, modes=4, photons=2, degree=1)  # S^-1(n0) = 5 n0 - 2
    {0: -2, 1: 5}
    """
    weights: dict[int, fmpq] = {}
    for k in list_components(dual_pair, modes, degree) if component is None else [component]:
        for r in range(k + 1):
            term = dual_pair.compute_projector_coefficient(k, r, modes, degree)
            term = term * math.comb(photons - r, degree - r) / compute_frame_eigenvalue(dual_pair, k, modes)
            assert isinstance(term, fmpq)
            weights[r] = weights.get(r, fmpq(0)) + term
    return weights
