"""Dimensions of commutants and of generated algebras, so that a student can test a duality on a small space.

Only exact linear algebra over the rationals is used, and no representation theory. The commutant is the null space
of the equations AT = TA. The generated algebra is the span of the identity, multiplied by the maps until its rank
stops growing.
"""

from collections.abc import Callable, Iterable
from itertools import product
from typing import Protocol, Self

import sympy
from flint import fmpq, fmpq_mat

from reptheory.errors import InputError, validate_size
from reptheory.limits import MAX_COMMUTANT_SPACE_DIMENSION
from reptheory.parsing.exact_numbers import parse_exact_number


class InnerProductVector(Protocol):
    """A vector with an inner product, such as an Operator or a Polynomial."""

    def inner(self, other: Self, /) -> sympy.Expr: ...


def commutant_dimension[V: InnerProductVector](maps: Iterable[Callable[[V], V]], basis: Iterable[V]) -> int:
    """Return the dimension of the space of linear maps on the span of `basis` that commute with all of `maps`.

    Parameters
    ----------
    maps : iterable of callable
        Linear maps that leave the span of `basis` invariant.
    basis : iterable of Operator or Polynomial
        Linearly independent vectors with rational inner products.

    Returns
    -------
    int

    Raises
    ------
    InputError
        If `basis` is linearly dependent, or its span is not invariant.

    Examples
    --------
    >>> from reptheory import monomials
    >>> commutant_dimension([lambda p: p.rotated("x", "y")], monomials(1, "x,y"))
    2
    """
    dimension, matrices = _compute_map_matrices(maps, basis)
    equations = fmpq_mat(len(matrices) * dimension**2, dimension**2)
    for row, (a, i, j) in enumerate(product(matrices, range(dimension), range(dimension))):
        for k in range(dimension):  # entry (i, j) of AT - TA, in the entries of T
            equations[row, k * dimension + j] += a[i, k]
            equations[row, i * dimension + k] -= a[k, j]
    return dimension**2 - equations.numer_denom()[0].rank()


def generated_dimension[V: InnerProductVector](maps: Iterable[Callable[[V], V]], basis: Iterable[V]) -> int:
    """Return the dimension of the algebra that the identity and `maps` generate on the span of `basis`.

    Parameters
    ----------
    maps : iterable of callable
        Linear maps that leave the span of `basis` invariant.
    basis : iterable of Operator or Polynomial
        Linearly independent vectors with rational inner products.

    Returns
    -------
    int

    Raises
    ------
    InputError
        If `basis` is linearly dependent, or its span is not invariant.

    Examples
    --------
    >>> from reptheory import monomials
    >>> generated_dimension([lambda p: p.rotated("x", "y")], monomials(1, "x,y"))
    2
    """
    dimension, matrices = _compute_map_matrices(maps, basis)
    span = [fmpq_mat(dimension, dimension, [int(i == j) for i in range(dimension) for j in range(dimension)])]
    while True:
        extended_span = [*span, *(a * word for a in matrices for word in span)]
        echelon, rank = fmpq_mat([word.entries() for word in extended_span]).rref()
        if rank == len(span):
            return rank
        span = [fmpq_mat(dimension, dimension, [echelon[row, j] for j in range(dimension**2)]) for row in range(rank)]


def _compute_map_matrices[V: InnerProductVector](
    maps: Iterable[Callable[[V], V]], basis: Iterable[V]
) -> tuple[int, list[fmpq_mat]]:
    """Return the dimension of the span of `basis`, and the matrix of each of `maps` in that basis."""
    vectors = list(basis)
    dimension = len(vectors)
    validate_size(dimension, MAX_COMMUTANT_SPACE_DIMENSION, "The dimension of the space", "Use a smaller space.")
    gram = _compute_inner_products(vectors, vectors)
    if not vectors or not gram.det():
        raise InputError("The basis is empty, or its vectors are linearly dependent. Give independent vectors.")
    matrices = []
    for map_number, linear_map in enumerate(maps, 1):
        images = [linear_map(vector) for vector in vectors]
        overlaps = _compute_inner_products(vectors, images)
        matrix = gram.solve(overlaps)
        projected_gram = matrix.transpose() * overlaps  # the diagonal has the squared norms of the projected images
        if any(projected_gram[i, i] != _to_rational(image.inner(image)) for i, image in enumerate(images)):
            raise InputError(
                f"Map {map_number} does not preserve the span of the basis. Give a basis of an invariant space."
            )
        matrices.append(matrix)
    return dimension, matrices


def _compute_inner_products[V: InnerProductVector](left: list[V], right: list[V]) -> fmpq_mat:
    return fmpq_mat(len(left), len(right), [_to_rational(x.inner(y)) for x in left for y in right])


def _to_rational(value: sympy.Expr) -> fmpq:
    if (number := parse_exact_number(value).rational_value) is None:
        raise InputError(
            f"An inner product is {value}, but all must be rational. Use a basis such as those of monomials,"
            " harmonic_basis and primitive_basis, and maps with real coefficients."
        )
    return number
