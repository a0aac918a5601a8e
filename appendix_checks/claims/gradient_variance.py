"""Theorem: Eq. (5), the gradient variance, proved for each photon number separately."""

from appendix_checks import bilinear_forms, mutants
from appendix_checks.claim import Claim
from appendix_checks.claims import second_moment
from appendix_checks.reference import schur_weyl
from reptheory.rendering.document import parse_tex

CLAIM = Claim(
    title="Eq. (5): the gradient variance",
    statement=parse_tex(r"\mathrm{Var}\, \partial f = \sum_{k \ge 1} (c_k / m^2) \|P_k \rho\|^2 \|P_k O\|^2 / d_k"),
    scope=bilinear_forms.BILINEAR_SCOPE,
    method=r"Here $U = U_2 \exp(i \theta G) U_1$ for independent Haar unitaries, and $G$ is averaged over an"
    r" orthonormal basis of $u(m)$. As for Eq. (3), with the map $A$ between the two"
    " averages. Its double commutator is found by counting photon swaps, with no use of $c_k$. The derivative has"
    r" mean 0, since the mean cost does not depend on $\theta$.",
    assumed_results=r"that $\sum_G G \otimes G$ swaps two photons.",
    dependencies=[second_moment.CLAIM],
    check=lambda implementation: bilinear_forms.check_bilinear_form(
        implementation, implementation.compute_gradient_factor, schur_weyl.apply_laplacian
    ),
    mutants=[mutants.GRADIENT_OFF_BY_ONE, mutants.NO_GENERATOR_COUNT, mutants.FULL_SPACE_DIMENSION],
)
