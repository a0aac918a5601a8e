"""Code check: integrals of traces with generic matrices, against the integrals of their entries."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import sympy
from flint import fmpq_mpoly
from numpy.typing import NDArray

from appendix_checks.claims.code.comparison import check_equal, make_code_check
from appendix_checks.claims.code.haar_integrals import mutate_integrand
from appendix_checks.implementation import Implementation
from appendix_checks.outcomes import CheckOutcome
from appendix_checks.reference import classical_groups

type Matrix = NDArray[np.object_]
type PolynomialBuilder = Callable[[Matrix, Matrix, Matrix, Matrix], fmpq_mpoly]
"""Maps U, its conjugate, A and B to the integrand as a polynomial in the entries."""

_GROUPS = [("unitary", 1), ("unitary", 3), ("orthogonal", 2), ("symplectic", 2), ("coe", 2), ("cse", 2)]


def to_object_array(matrix: classical_groups.PolynomialMatrix) -> Matrix:
    """Return `matrix` as an array of polynomials. `np.array` would treat each polynomial as a sequence."""
    return np.fromiter((entry for row in matrix for entry in row), object).reshape(len(matrix), -1)


def _compute_purity(matrix: Matrix) -> fmpq_mpoly:
    reduced = matrix.reshape(2, 2, 2, 2).trace(axis1=1, axis2=3)
    return np.trace(reduced @ reduced)


def _compute_characteristic_value(matrix: Matrix) -> fmpq_mpoly:
    return (1 - matrix[0, 0]) * (1 - matrix[1, 1]) - matrix[0, 1] * matrix[1, 0]


CASES: list[tuple[str, list[tuple[str, int]], PolynomialBuilder]] = [
    ("tr((U A U† B)^2)", _GROUPS, lambda u, v, a, b: np.trace(u @ a @ v.T @ b @ u @ a @ v.T @ b)),
    ("tr(U A conj(U) B)", [*_GROUPS, ("cse", 4), ("symplectic", 4)], lambda u, v, a, b: np.trace(u @ a @ v @ b)),
    (
        "tr(U A U^T B) tr(U† A) conj(U[0,0])",
        _GROUPS,
        lambda u, v, a, b: np.trace(u @ a @ u.T @ b) * np.trace(v.T @ a) * v[0, 0],
    ),
    (
        "abs(tr(U) tr(U^2))^2",
        [("unitary", 2), ("unitary", 3), ("orthogonal", 2), ("symplectic", 2)],
        lambda u, v, a, b: np.trace(u) * np.trace(u @ u) * np.trace(v) * np.trace(v @ v),
    ),
    (
        "det(1 - U)^2 conj(det(1 - U))",
        [("unitary", 2), ("orthogonal", 2), ("symplectic", 2)],
        lambda u, v, a, b: _compute_characteristic_value(u) ** 2 * _compute_characteristic_value(v),
    ),
    ("tr(ptr(U A U†, 2, m/2)^2)", [("unitary", 4)], lambda u, v, a, b: _compute_purity(u @ a @ v.T)),
]


def _build_matrices(m: int) -> dict[str, Matrix]:
    """Return integer matrices A and B with no symmetry, and the symplectic form J."""
    entries: dict[str, Callable[[int, int], int]] = {
        "A": lambda i, j: (2 + 3 * i + j * j) % 7 - 1,
        "B": lambda i, j: (5 + i * j + 2 * j) % 5 + i + 2,
        "J": lambda i, j: (j - i) * (i // 2 == j // 2),
    }
    return {name: np.array([[f(i, j) for j in range(m)] for i in range(m)], object) for name, f in entries.items()}


def _substitute_matrices(value: sympy.Expr, m: int) -> sympy.Expr:
    """Return `value` at the size `m` and the matrices of `_build_matrices`."""
    matrices = _build_matrices(m)
    values = {x: sympy.ImmutableMatrix(matrices[x.name].tolist()) for x in value.atoms(sympy.MatrixSymbol)}
    return value.xreplace(values | {sympy.Symbol("m"): sympy.Integer(m)}).doit()


def _build_entry_polynomial(
    build: PolynomialBuilder, u: classical_groups.PolynomialMatrix, v: classical_groups.PolynomialMatrix
) -> fmpq_mpoly:
    matrices = _build_matrices(len(u))
    return build(to_object_array(u), to_object_array(v), matrices["A"], matrices["B"])


def check_trace_integrals(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Compare the value at each group and size, and the formula in m if its scope has that size."""
    for text, ensembles, build in CASES:
        for group, m in ensembles:
            expected = classical_groups.integrate_over_group(partial(_build_entry_polynomial, build), group, m)
            for modes in (m, "m"):
                result = implementation.integrate(text, modes=modes, group=group, matrices="A,B")
                if m >= result.least_modes:
                    case = f"{text}; {group}, m = {modes}, at {m}"
                    yield check_equal(case, "integral", _substitute_matrices(result.value, m), expected)


CLAIM = make_code_check(
    "Integrals of traces",
    "The value of integrate for traces with generic matrices is the mean at explicit matrices, within its scope.",
    check_trace_integrals,
    method="Each integrand is multiplied out in the entries of U with integer matrices, without the parser, and its"
    " monomials are integrated by linear algebra. Some cases have fewer modes than their degree.",
    assumed_results="The first fundamental theorem of invariant theory, and Weingarten's formula for U(m).",
    mutants=[
        mutate_integrand("the conjugate is the adjoint", "conj(U)", "dagger(U)"),
        mutate_integrand("a transpose is dropped", "U^T", "U"),
    ],
)
