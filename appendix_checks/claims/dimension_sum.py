"""Theorem: the dimensions d_k of the components add up to the dimension D^2 of W_n."""

from collections.abc import Iterator

from appendix_checks import mutants
from appendix_checks.claim import Claim
from appendix_checks.implementation import Implementation, K, M, N
from appendix_checks.lemmas import build_region
from appendix_checks.outcomes import CheckOutcome, check_lemma
from reptheory.exact.domains import Argument, Coefficient, factorial
from reptheory.rendering.document import parse_tex


def check_dimension_sum(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Check the base case and the step of an induction on n."""

    def compute_sector_dimension(n: Argument) -> Coefficient:
        return factorial(M + n - 1) / (factorial(M - 1) * factorial(n))

    yield check_lemma("$d_0 = 1$", implementation.dimension(0, M), "==", 1, build_region(m=1))
    growth = compute_sector_dimension(N) ** 2 - compute_sector_dimension(N - 1) ** 2
    yield check_lemma(
        "$D^2$ grows by $d_n$ from $n - 1$ to $n$", implementation.dimension(N, M), "==", growth, build_region(n=1, m=1)
    )
    yield check_lemma(
        "At $m = 1$, the only component is $k = 0$", implementation.dimension(K, 1), "==", 0, build_region(k=1)
    )


CLAIM = Claim(
    title="The sum of the dimensions",
    statement=parse_tex(r"\sum_{k \le n} d_k = D^2, \quad d_k = \binom{m+k-1}{k}^2 - \binom{m+k-2}{k-1}^2"),
    method="Induction on $n$. The step is an identity between factorials, decided by a normal form.",
    check=check_dimension_sum,
    mutants=[mutants.FULL_SPACE_DIMENSION],
)
