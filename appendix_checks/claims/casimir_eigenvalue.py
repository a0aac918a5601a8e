"""Theorem: the Casimir eigenvalue on component k is c_k = 2k(k+m-1)."""

from collections.abc import Iterator

from appendix_checks import mutants
from appendix_checks.claim import Claim
from appendix_checks.claims import casimir_identity, ladder_eigenvalue
from appendix_checks.implementation import Implementation, K, M, N
from appendix_checks.lemmas import build_region
from appendix_checks.outcomes import CheckOutcome, check_lemma
from reptheory.rendering.document import parse_tex


def check_casimir_eigenvalue(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Compare c_k with what the Casimir identity gives, and with the highest-weight formula."""
    value = implementation.casimir_value(K, M)
    from_ladder = 2 * N * (N + M - 1) - 2 * implementation.ladder_value(K, M, N)
    yield check_lemma("$c_k = 2n(n+m-1) - 2(n-k)(n+k+m-1)$", value, "==", from_ladder, build_region(k=0, n=K, m=1))
    from_highest_weight = sum(entry * (entry + M + 1 - 2 * index) for index, entry in ((1, K), (M, -K)))
    yield check_lemma("$c_k = k(k+m-1) - k(1-k-m)$", value, "==", from_highest_weight, build_region(k=0, m=2))


CLAIM = Claim(
    title="The Casimir eigenvalues",
    statement=parse_tex("c_k = 2k(k+m-1)"),
    method=r"A polynomial identity with $2n(n+m-1) - 2RL$, and another with $\sum_i w_i (w_i + m + 1 - 2i)$ for the"
    r" weight $w = (k, 0, \dots, 0, -k)$.",
    assumed_results="for the second identity only, the Casimir's value on a highest-weight module.",
    dependencies=[casimir_identity.CLAIM, ladder_eigenvalue.CLAIM],
    check=check_casimir_eigenvalue,
    mutants=[mutants.CASIMIR_OFF_BY_ONE, mutants.CASIMIR_PLUS_ONE],
)
