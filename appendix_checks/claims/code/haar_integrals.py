"""Code check: `integrate`, from its text input to its value, against Weingarten integration."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, permutations
from operator import mul
from types import SimpleNamespace

from flint import fmpq_mpoly, fmpq_mpoly_ctx

from appendix_checks import mutants
from appendix_checks.claims.code.comparison import check_equal, make_code_check
from appendix_checks.implementation import Implementation
from appendix_checks.outcomes import CheckOutcome
from appendix_checks.reference import weingarten
from reptheory.results.integral_result import Integral

type PolynomialMatrix = Sequence[Sequence[fmpq_mpoly]]


def _expand_minor(u: PolynomialMatrix, rows: Sequence[int], columns: Sequence[int], sign: int = 1) -> fmpq_mpoly:
    """Return the permanent of the submatrix of `u` on `rows` and `columns`, or its determinant if `sign` is -1."""
    total = u[0][0] * 0
    for permutation in permutations(range(len(rows))):
        inversions = sum(a > b for a, b in combinations(permutation, 2))
        total += sign**inversions * math.prod(u[i][columns[j]] for i, j in zip(rows, permutation, strict=True))
    return total


CASES: list[tuple[str, Sequence[int], Callable[[PolynomialMatrix, PolynomialMatrix], fmpq_mpoly]]] = [
    ("abs(U[0,0])^6", (1, 3), lambda u, v: (u[0][0] * v[0][0]) ** 3),
    (
        "U[0,0] U[1,1] U[2,2] conj(U[0,1] U[1,2] U[2,0])",
        (3, 4),
        lambda u, v: u[0][0] * u[1][1] * u[2][2] * v[0][1] * v[1][2] * v[2][0],
    ),
    (
        "U[0,0]^2 U[1,1]^2 conj(U[0,1]^2 U[1,0]^2)",
        (2, 3, 5),
        lambda u, v: (u[0][0] * u[1][1] * v[0][1] * v[1][0]) ** 2,
    ),
    (
        "im(U[0,0] conj(U[0,1]) + 2 U[1,0] conj(U[1,1]))^2",
        (2, 3),
        lambda u, v: (u[0][0] * v[0][1] - v[0][0] * u[0][1] + 2 * (u[1][0] * v[1][1] - v[1][0] * u[1][1])) ** 2 / -4,
    ),
    (
        "abs(perm(U[0:2, 0:2]))^4",
        (2, 3, 4),
        lambda u, v: (_expand_minor(u, (0, 1), (0, 1)) * _expand_minor(v, (0, 1), (0, 1))) ** 2,
    ),
    (
        "abs(perm(U[[0,0,1], 0:3]) U[1,2])^2",
        (3,),
        lambda u, v: mul(*(_expand_minor(x, (0, 0, 1), (0, 1, 2)) * x[1][2] for x in (u, v))),
    ),
    (
        "det(U[0:3, 0:3]) U[1,1] conj(det(U[0:2, [2,1]]) det(U[1:3, 0:2]))",
        (3, 4),
        lambda u, v: (
            _expand_minor(u, (0, 1, 2), (0, 1, 2), -1)
            * u[1][1]
            * _expand_minor(v, (0, 1), (2, 1), -1)
            * _expand_minor(v, (1, 2), (0, 1), -1)
        ),
    ),
    (
        "abs(perm(U[0:2, 0:2]) det(U[0:2, 1:3]))^2",
        (3,),
        lambda u, v: mul(*(_expand_minor(x, (0, 1), (0, 1)) * _expand_minor(x, (0, 1), (1, 2), -1) for x in (u, v))),
    ),
]


def check_integrals(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Compare the value at each number of modes, and the formula in m at the same points."""
    for text, mode_counts, build_polynomial in CASES:
        formula = implementation.integrate(text, modes="m").value
        for m in mode_counts:
            entries = fmpq_mpoly_ctx.get(("u", 2 * m * m), "lex").gens()
            rows = [entries[start : start + m] for start in range(0, 2 * m * m, m)]
            expected = weingarten.integrate_polynomial(build_polynomial(rows[:m], rows[m:]))
            yield check_equal(f"{text}; m = {m}", "integral", implementation.integrate(text, modes=m).value, expected)
            yield check_equal(f"{text}; a symbolic m, at {m}", "integral", formula.subs("m", m), expected)


def mutate_integrand(name: str, old_text: str, new_text: str) -> mutants.Mutant:
    """Return the mutant in which `new_text` replaces `old_text` in each integrand."""

    def apply(implementation: Implementation) -> Implementation:
        return replace(
            implementation,
            integrate=lambda text, **options: implementation.integrate(text.replace(old_text, new_text), **options),
        )

    return mutants.Mutant(name, apply)


def _substitute_gaussian_limit(result: Integral, text: str, modes: object) -> SimpleNamespace:
    return SimpleNamespace(value=result.gaussian_limit)


CLAIM = make_code_check(
    "Haar integrals",
    "The value of integrate is the Haar mean of its polynomial.",
    check_integrals,
    method="Each integrand is written out in the entries of U without the parser, and each monomial is integrated with"
    " a Weingarten function from linear algebra, with no characters. Some cases have fewer modes than their degree.",
    assumed_results="Weingarten's formula.",
    mutants=[
        mutants.wrap_result("the entries are Gaussian", "integrate", _substitute_gaussian_limit),
        mutate_integrand("a determinant has no signs", "det", "perm"),
    ],
)
