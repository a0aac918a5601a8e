"""Theorem: d_k is the dimension of the irreducible U(m) module of highest weight (k, 0, ..., 0, -k)."""

import math
from collections.abc import Iterator
from itertools import combinations

from appendix_checks import mutants
from appendix_checks.claim import Claim
from appendix_checks.implementation import Implementation, K, M
from appendix_checks.lemmas import build_region
from appendix_checks.outcomes import CheckOutcome, check_lemma
from reptheory.exact.domains import binomial
from reptheory.rendering.document import parse_tex


def check_weyl_dimension(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Compare d_k with Weyl's product: in closed form for all m, and factor by factor for m up to 8."""
    closed_form, region = (2 * K + M - 1) / (M - 1) * binomial(K + M - 2, K) ** 2, build_region(k=0, m=2)
    yield check_lemma("$d_k$ is the collected product", implementation.dimension(K, M), "==", closed_form, region)
    yield check_lemma(
        "So is the divisor in the library's $T_k$", implementation.weyl_dimension(K, M), "==", closed_form, region
    )
    for m in range(2, 9):
        weight = [K, *[0 * K] * (m - 2), -K]
        full_product = math.prod((weight[i] - weight[j] + j - i) / (j - i) for i, j in combinations(range(m), 2))
        yield check_lemma(
            f"At $m = {m}$, $d_k$ is the full product",
            implementation.dimension(K, m),
            "==",
            full_product,
            build_region(k=0),
        )


CLAIM = Claim(
    title="The dimensions against Weyl's formula",
    statement=parse_tex(r"d_k = \prod_{i<j} (w_i - w_j + j - i)/(j - i), \quad w = (k, 0, \dots, 0, -k)"),
    scope="all m >= 2 and k >= 0",
    method=r"Only the pairs with the first or the last entry contribute, and they give $\binom{k+m-2}{k}^2"
    r" (2k+m-1)/(m-1)$. That equals $d_k$ by a normal form. The uncollected product is compared too, up to $m = 8$."
    " One mode has no such weight.",
    check=check_weyl_dimension,
    mutants=[mutants.FULL_SPACE_DIMENSION],
)
