"""Theorem: Eq. (4) and (5) are the value and the curvature at x = y of the covariance between two data points."""

from collections.abc import Iterator

from appendix_checks import mutants
from appendix_checks.claim import Claim
from appendix_checks.implementation import Implementation, K, M, extract_term_factor
from appendix_checks.lemmas import build_region
from appendix_checks.outcomes import CheckOutcome, check_lemma
from reptheory.engines.haar.equations import compute_generator_factor
from reptheory.exact.domains import Surd, summation
from reptheory.exact.surd import ONE
from reptheory.rendering.document import parse_tex


def check_special_cases(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Compare the sums of mult_k(w) and of w^2 mult_k(w) with the factors of T_k in Eq. (4) and (5), for G = n0."""
    yield from _check_statistics(implementation, "Bosons")
    assert implementation.fermionic is not None
    yield from _check_statistics(implementation.fermionic, "Fermions")


def _check_statistics(implementation: Implementation, label: str) -> Iterator[CheckOutcome]:
    is_bosonic = implementation.dual_pair.sign > 0
    region, dimension = build_region(k=1, m=2 if is_bosonic else 2 * K), implementation.weyl_dimension(K, M)

    def sum_positive_frequencies(exponent: int) -> Surd:
        # The index j counts down from the highest frequency, which is k for bosons and 1 for fermions.
        highest = K if is_bosonic else 1
        return summation(
            lambda j: implementation.frequency_multiplicity(K, highest - j, M, 1) * (highest - j) ** exponent,
            "j",
            0,
            highest - 1,
        )

    yield check_lemma(
        f"{label}: the multiplicities add up to $d_k$, which gives Eq. (4)",
        implementation.frequency_multiplicity(K, 0, M, 1) + 2 * sum_positive_frequencies(0),
        "==",
        dimension * extract_term_factor(implementation.variance, K),
        region,
    )
    yield check_lemma(
        f"{label}: their second moment gives Eq. (5)",
        2 * sum_positive_frequencies(2),
        "==",
        compute_generator_factor(ONE, ONE, M) * dimension * implementation.compute_gradient_factor(K, M),
        region,
    )


CLAIM = Claim(
    title="Eq. (4) and (5) from the Fourier spectrum",
    statement=parse_tex(
        r"\sum_w \mathrm{Var}\, c_w = \mathrm{Var}\, f, \quad \sum_w w^2\, \mathrm{Var}\, c_w = \mathrm{Var}\,"
        r" \partial f"
    ),
    scope="every generator, all k >= 1, and m >= 2 for bosons or m >= 2k for fermions",
    method=r"Here $f(x) = \sum_w c_w e^{iwx}$ for $U = U_2 \exp(ixG) U_1$, and $\mathrm{Var}\, c_w = \sum_{k \ge 1} T_k"
    r" \mathrm{mult}_k(w) / d_k$. The two sums are compared term by term with Eq. (4) and (5). The first does not"
    r" depend on $G$. The second is an invariant quadratic form in $G$ that vanishes on the identity, as Eq. (5) is, so"
    r" one generator decides both. The lemmas take $G = n_0$.",
    assumed_results="Schur's orthogonality relations, which give the variance of each coefficient, and that such a"
    " quadratic form is unique up to a factor.",
    check=check_special_cases,
    mutants=[
        mutants.GRADIENT_OFF_BY_ONE,
        mutants.wrap_result(
            "the multiplicities are those of one more mode",
            "frequency_multiplicity",
            lambda value, k, w, m, rank: value.substitute({"m": m + 1}),
        ),
    ],
)
