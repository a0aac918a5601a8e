"""Code check: `integrate` over O(m), Sp(m), the COE and the CSE, against invariant tensors and Haar unitaries."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from flint import fmpq_mpoly

from appendix_checks import mutants
from appendix_checks.claims.code.comparison import check_equal, make_code_check
from appendix_checks.implementation import Implementation
from appendix_checks.outcomes import CheckOutcome
from appendix_checks.reference.classical_groups import PolynomialMatrix, integrate_over_group

_COMPACT_GROUPS = [("orthogonal", 2), ("orthogonal", 3), ("symplectic", 2), ("symplectic", 4)]
_CIRCULAR_ENSEMBLES = [("coe", 2), ("coe", 3), ("cse", 2), ("cse", 4)]

CASES: list[tuple[str, list[tuple[str, int]], Callable[[PolynomialMatrix, PolynomialMatrix], fmpq_mpoly]]] = [
    ("abs(U[0,0])^4 abs(U[1,1])^2", _COMPACT_GROUPS, lambda u, v: (u[0][0] * v[0][0]) ** 2 * u[1][1] * v[1][1]),
    (
        "(U[0,0] + 2 U[1,1] + conj(U[0,1]) + 3 U[0,1] + U[1,0])^4",
        _COMPACT_GROUPS,
        lambda u, v: (u[0][0] + 2 * u[1][1] + v[0][1] + 3 * u[0][1] + u[1][0]) ** 4,
    ),
    (
        "U[0,0] U[1,2] U[2,1] conj(U[0,1] U[1,0] U[2,2])",
        [("orthogonal", 3), ("orthogonal", 4), ("symplectic", 4), ("coe", 3)],
        lambda u, v: u[0][0] * u[1][2] * u[2][1] * v[0][1] * v[1][0] * v[2][2],
    ),
    (
        "abs(perm(U[0:2, 0:2]) + 2 U[0,1]^2 + U[0,0]^2)^2",
        _COMPACT_GROUPS + _CIRCULAR_ENSEMBLES,
        lambda u, v: (
            (u[0][0] * u[1][1] + u[0][1] * u[1][0] + 2 * u[0][1] ** 2 + u[0][0] ** 2)
            * (v[0][0] * v[1][1] + v[0][1] * v[1][0] + 2 * v[0][1] ** 2 + v[0][0] ** 2)
        ),
    ),
    (
        "det(U[[0,2], [0,2]]) conj(U[0,0] U[2,2] + 3 U[0,2] U[2,0])",
        [("orthogonal", 3), ("symplectic", 4), ("coe", 3), ("cse", 4)],
        lambda u, v: (u[0][0] * u[2][2] - u[0][2] * u[2][0]) * (v[0][0] * v[2][2] + 3 * v[0][2] * v[2][0]),
    ),
]


def check_group_integrals(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Compare the value at each group and size, and the formula in m at the same size."""
    for text, ensembles, build_polynomial in CASES:
        for group, m in ensembles:
            expected = integrate_over_group(build_polynomial, group, m)
            value, formula = (implementation.integrate(text, modes=modes, group=group).value for modes in (m, "m"))
            yield check_equal(f"{text}; {group}, m = {m}", "integral", value, expected)
            yield check_equal(f"{text}; {group}, a symbolic m, at {m}", "integral", formula.subs("m", m), expected)


def _mutate_group(old_group: str, new_group: str) -> mutants.Mutant:
    """Return the mutant that integrates over `new_group` in place of `old_group`."""

    def apply(implementation: Implementation) -> Implementation:
        return replace(
            implementation,
            integrate=lambda text, modes, group: implementation.integrate(
                text, modes=modes, group=new_group if group == old_group else group
            ),
        )

    return mutants.Mutant(f"the group {old_group} is {new_group}", apply)


CLAIM = make_code_check(
    "Integrals over the other groups",
    "The value of integrate is the mean of its polynomial over O(m), Sp(m), the COE or the CSE.",
    check_group_integrals,
    method="For O(m) and Sp(m), the mean is the projector onto the invariant tensors, from their Gram matrix. A"
    " circular ensemble is written in the entries of a Haar unitary. Some cases have fewer modes than their degree.",
    assumed_results="The first fundamental theorem of invariant theory, and Weingarten's formula for U(m).",
    mutants=[_mutate_group("symplectic", "unitary"), _mutate_group("coe", "orthogonal"), _mutate_group("cse", "coe")],
)
