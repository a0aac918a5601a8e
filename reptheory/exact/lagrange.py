"""Lagrange polynomials, over the rationals and modulo several primes at once.

The Lagrange polynomial of a node is 1 there and 0 at the other nodes. If the nodes are the eigenvalues of a
diagonalisable operator, then its value at that operator is the spectral projector of the node. It is proportional
to prod_j (z - node_j) / (z - node), which synthetic division gives for n nodes in O(n^2) operations in all.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from flint import fmpq, fmpq_poly
from numpy.typing import NDArray


def build_lagrange_polynomials(nodes: Sequence[int | fmpq]) -> dict[int | fmpq, fmpq_poly]:
    """Return the Lagrange polynomial of each of the distinct `nodes`.

    Examples
    --------
    >>> build_lagrange_polynomials([0, 2])
    {0: (-1/2)*x + 1, 2: 1/2*x}
    """
    coefficients = np.array(list(_iter_quotient_coefficients(np.array(nodes, object), lambda x: x)))
    quotients = map(fmpq_poly, coefficients[::-1].T.tolist())
    return {node: quotient / quotient(node) for node, quotient in zip(nodes, quotients, strict=True)}


def solve_vandermonde(moments: NDArray[Any], nodes: NDArray[Any], primes: NDArray[Any]) -> NDArray[Any]:
    """Solve sum_i x[i] nodes[i]^k = moments[k] modulo `primes`, for several right-hand sides.

    For moments[k] = <u, C^k v>, the solution x[i] is <u, P_i v>, where P_i is the spectral projector of nodes[i].

    Parameters
    ----------
    moments : ndarray
        Residues, indexed by k, by the right-hand side and by the prime.
    nodes : ndarray
        Residues, indexed by i and by the prime. They must be distinct modulo each prime.
    primes : ndarray
        Primes below 2^31.

    Returns
    -------
    ndarray
        The residues of x, indexed by i, by the right-hand side and by the prime.
    """
    denominators, numerators = np.zeros_like(nodes), np.zeros_like(moments)
    for coefficients, moment in zip(
        _iter_quotient_coefficients(nodes, lambda x: x % primes), moments[::-1], strict=True
    ):
        denominators = (denominators * nodes + coefficients) % primes
        numerators = (numerators + coefficients[:, None] * moment) % primes
    inverses = [[pow(x, -1, p) for x, p in zip(row, primes.tolist(), strict=True)] for row in denominators.tolist()]
    return numerators * np.array(inverses)[:, None] % primes


def _iter_quotient_coefficients(
    nodes: NDArray[Any], reduce: Callable[[NDArray[Any]], NDArray[Any]]
) -> Iterator[NDArray[Any]]:
    """Yield the coefficients of prod_j (z - nodes[j]) / (z - nodes[i]) for all i, from the highest power down."""
    product = np.zeros((len(nodes) + 1, *nodes.shape[1:]), nodes.dtype)
    product[0], coefficients = 1, np.zeros_like(nodes)
    for node in nodes:
        product[1:] = reduce(product[1:] - product[:-1] * node)
    for leading in product[:-1]:
        yield (coefficients := reduce(coefficients * nodes + leading))
