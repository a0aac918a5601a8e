"""Code check: the public maps on fermionic operators, against Jordan-Wigner matrices."""

import math
from collections.abc import Iterator
from functools import reduce
from itertools import product

import numpy as np
from numpy.typing import NDArray

from appendix_checks import mutants
from appendix_checks.claims.code.comparison import make_code_check
from appendix_checks.implementation import Implementation
from appendix_checks.outcomes import CheckOutcome, check_condition
from reptheory.algebra.operators import Operator, operator

_SIZES = [(4, 2), (5, 2), (5, 3)]
_OPERATOR_TEXT = "adag0*a3 + 2*a1*adag2*adag0*a2 + 3*n1*n3 + 5*adag0*adag2*a1*a3"


def _build_annihilators(modes: int) -> list[NDArray[np.int64]]:
    """Return the Jordan-Wigner matrices of the a_i, with mode 0 as the most significant bit."""
    parity, lowering, identity = np.diag([1, -1]), np.array([[0, 1], [0, 0]]), np.diag([1, 1])
    return [reduce(np.kron, [parity] * i + [lowering] + [identity] * (modes - i - 1)) for i in range(modes)]


def _embed_operator(x: Operator, denominator: int = 1) -> NDArray[np.int64]:
    """Return `denominator` times `x` on all of Fock space, or raise ValueError unless that is an integer matrix."""
    matrix = np.zeros((2**x.sector.modes,) * 2, dtype=np.int64)
    for patterns, value in x.entries.items():
        row, column = (int("".join(map(str, pattern)), 2) for pattern in patterns)
        matrix[row, column] = int(str(value * denominator))
    return matrix


def check_fermionic_maps(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Compare an operator, L and R with their definitions, and apply the Casimir to each component."""
    for m, n in _SIZES:
        a, label = _build_annihilators(m), f"{_OPERATOR_TEXT} on {n} fermions in {m} modes"
        sector_projector = np.diag(np.array([int(index.bit_count() == n) for index in range(2**m)], dtype=np.int64))
        matrix: NDArray[np.number] = (
            a[0].T @ a[3] + 2 * a[1] @ a[2].T @ a[0].T @ a[2] + 3 * a[1].T @ a[1] @ a[3].T @ a[3]
        )
        matrix = (matrix + 5 * a[0].T @ a[2].T @ a[1] @ a[3]) @ sector_projector
        x = operator(_OPERATOR_TEXT, modes=m, photons=n, statistics="fermion")
        for quantity, actual, expected in (
            ("X", x, matrix),
            ("L(X)", implementation.lowering(x), sum(b @ matrix @ b.T for b in a)),
            ("R(X)", implementation.raising(x), sum(b.T @ matrix @ b for b in a)),
        ):
            yield check_condition(
                np.array_equal(_embed_operator(actual), expected), f"for {label}, {quantity} is wrong", label
            )
        components = implementation.decompose(x)
        yield check_condition(sum(components[1:], components[0]) == x, f"for {label}, the parts do not add up")
        generators = [b.T @ c for b, c in product(a, repeat=2)]
        for k, component in enumerate(components):
            part = _embed_operator(component, math.lcm(*(entry.q for entry in component.matrix())))
            commutators = [(g.T, g @ part - part @ g) for g in generators]
            image = sum(g @ y - y @ g for g, y in commutators)
            yield check_condition(
                bool(part.any()) and np.array_equal(image, 2 * k * (m + 1 - k) * part),
                f"for {label}, part {k} is no eigenvector of the Casimir with the value c_{k}",
            )


CLAIM = make_code_check(
    "Fermionic operators",
    "For fermions, the calls operator, lowering, raising and decompose give $X$, $L(X)$, $R(X)$ and the $P_k X$.",
    check_fermionic_maps,
    method="Each is compared with integer Jordan-Wigner matrices on all of Fock space. The parts add up to $X$, and"
    " are eigenvectors of the Casimir of those matrices.",
    mutants=[
        mutants.wrap_result("$R$ is doubled", "raising", lambda image, x: image * 2),
        mutants.wrap_result(
            "the parts are in reverse order", "decompose", lambda result, x: type(result)(result.components[::-1])
        ),
    ],
)
