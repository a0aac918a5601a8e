"""Theorem: Eq. (3), the second moment, proved for each photon number separately."""

from appendix_checks import bilinear_forms, mutants
from appendix_checks.claim import Claim
from appendix_checks.claims import adjointness, projector_coefficients
from appendix_checks.implementation import extract_term_factor
from appendix_checks.reference import schur_weyl
from reptheory.rendering.document import parse_tex

CLAIM = Claim(
    title="Eq. (3): the second moment",
    statement=parse_tex(r"\mathrm{E}\, f^2 = \sum_{k \ge 0} \|P_k \rho\|^2 \|P_k O\|^2 / d_k"),
    scope=bilinear_forms.BILINEAR_SCOPE,
    method=r"The Haar average over two copies projects on the span of the partial swaps $S_0, \dots, S_n$, whose Gram"
    r" matrix comes from the characters of the symmetric group, with no use of $L$, $R$ or $P_k$. Both sides are then"
    r" bilinear in the numbers $\mathrm{Tr}[S_i\, X \otimes X] = \|L^{n-i} X\|^2\, i!^2 / n!^2$ of $\rho$ and of $O$."
    " Their matrices are equal as rational functions of $m$, with no pole at any $m \\ge 2$. The case $m = 1$ is"
    " checked separately.",
    assumed_results="Schur-Weyl duality; the Jacobi-Trudi formula; the spherical functions of the symmetric"
    " group on $2n$ letters over its two halves, and their recurrence; and that $L$ is $n$ times a partial trace.",
    dependencies=[adjointness.CLAIM, projector_coefficients.CLAIM],
    check=lambda implementation: bilinear_forms.check_bilinear_form(
        implementation, lambda k, m: extract_term_factor(implementation.second_moment, k), schur_weyl.apply_identity
    ),
    mutants=[mutants.FULL_SPACE_DIMENSION, mutants.UNSIGNED_COEFFICIENTS],
)
