"""Theorem: the closed form of the projector coefficients b(k,r) solves their recursion."""

from collections.abc import Iterator

from appendix_checks import mutants
from appendix_checks.claim import Claim
from appendix_checks.claims import decomposition
from appendix_checks.implementation import Implementation, K, M, N, R
from appendix_checks.lemmas import build_region
from appendix_checks.outcomes import CheckOutcome, check_lemma
from reptheory.exact.domains import factorial, make_symbol, power
from reptheory.exact.hypergeometric_sums import build_finite_sum, substitute_symbols
from reptheory.rendering.document import parse_tex


def check_projector_coefficients(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Check the closed form, the step from n to n + 1, and that the projectors add up to 1."""
    b, region = implementation.compute_projector_coefficient, build_region(r=0, k=R, n=K, m=2)
    numerator = power(-1, K - R) * (2 * K + M - 1) * factorial(K + R + M - 2)
    closed_form = numerator / (factorial(K - R) * factorial(N - K) * factorial(N + K + M - 1))
    yield check_lemma("The library's $b(k,r)$ is the one above", b(K, R), "==", closed_form, region)
    next_times_eigenvalue = b(K, R, N + 1) * implementation.ladder_value(K, M, N + 1)
    yield check_lemma(
        "$b(k,r)$ at $n + 1$, times the value of $RL$ there, is $b(k,r)$ at $n$",
        next_times_eigenvalue,
        "==",
        b(K, R),
        region,
    )
    yield check_lemma("$b(n,n) = 1$", b(N, N), "==", 1, build_region(n=0, m=2))
    total = build_finite_sum(lambda k: substitute_symbols(closed_form, {"k": k}), make_symbol("_k"), R, N)
    yield check_lemma(r"$\sum_k b(k,r) = 0$", total, "==", 0, build_region(r=0, n=R + 1, m=2))


CLAIM = Claim(
    title="The projectors in closed form",
    statement=parse_tex(
        r"P_k = \sum_{r \le k} b(k,r) R^{n-r} L^{n-r}, \quad"
        r" b(k,r) = (-1)^{k-r} (2k+m-1) (k+r+m-2)! / ((k-r)! (n-k)! (n+k+m-1)!)"
    ),
    scope="all m >= 2 and n",
    method="The recursion sets $P_k = R P_k L / ((n-k)(n+k+m-1))$ for $k < n$, which is a ratio of factorials, and"
    " makes the $P_k$ add up to 1. For that, the sum of $b(k,r)$ over $k$ must vanish for $r < n$.",
    dependencies=[decomposition.CLAIM],
    check=check_projector_coefficients,
    mutants=[mutants.UNSIGNED_COEFFICIENTS, mutants.LADDER_OFF_BY_ONE],
)
