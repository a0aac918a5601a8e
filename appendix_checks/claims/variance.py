"""Theorem: Eq. (4), the variance, proved for each photon number separately."""

from appendix_checks import bilinear_forms, mutants
from appendix_checks.claim import Claim
from appendix_checks.claims import second_moment
from appendix_checks.implementation import extract_term_factor
from appendix_checks.reference import schur_weyl
from reptheory.rendering.document import parse_tex

CLAIM = Claim(
    title="Eq. (4): the variance",
    statement=parse_tex(r"\mathrm{Var}\, f = \sum_{k \ge 1} \|P_k \rho\|^2 \|P_k O\|^2 / d_k"),
    scope=bilinear_forms.BILINEAR_SCOPE,
    method="As for Eq. (3), after the part along the identity $S_0$, which is the squared mean, is removed.",
    dependencies=[second_moment.CLAIM],
    check=lambda implementation: bilinear_forms.check_bilinear_form(
        implementation, lambda k, m: extract_term_factor(implementation.variance, k), schur_weyl.remove_identity_part
    ),
    mutants=[mutants.SUM_FROM_ZERO, mutants.SUM_FROM_TWO, mutants.FULL_SPACE_DIMENSION],
)
