"""Theorem: the eigenvalue of RL on component k is (n-k)(n+k+m-1)."""

from collections.abc import Iterator

from appendix_checks import mutants
from appendix_checks.claim import Claim
from appendix_checks.claims import sl2
from appendix_checks.implementation import Implementation, K, M, N
from appendix_checks.lemmas import build_region
from appendix_checks.outcomes import CheckOutcome, check_lemma
from reptheory.rendering.document import parse_tex


def check_ladder_eigenvalue(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Check the base case and the step of an induction on n, and that the eigenvalue is positive for n > k."""
    eigenvalue, region = implementation.ladder_value, build_region(k=0, n=K, m=1)
    yield check_lemma("The value at $n = k$ is 0", eigenvalue(K, M, K), "==", 0, build_region(k=0, m=1))
    next_value, expected = eigenvalue(K, M, N + 1), eigenvalue(K, M, N) + implementation.grading_value(M, N)
    yield check_lemma("The value at $n + 1$ is that at $n$, plus $2n + m$", next_value, "==", expected, region)
    yield check_lemma("The value at $n + 1$ is positive", next_value, ">", 0, region)


CLAIM = Claim(
    title="The eigenvalue of RL",
    statement=parse_tex(r"RL = (n-k)(n+k+m-1) \quad \mathrm{on} \quad R^{n-k} v, \quad v \in W_k, \quad L v = 0"),
    method="Induction on $n$. The value is 0 at $n = k$, and $LR = RL + H$ adds $2n + m$ at each step. It is positive"
    " for $n > k$, so $R$ annihilates none of these vectors.",
    dependencies=[sl2.CLAIM],
    check=check_ladder_eigenvalue,
    mutants=[mutants.LADDER_OFF_BY_ONE],
)
