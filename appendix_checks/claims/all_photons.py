"""Theorem: Eq. (3), (4) and (5) hold for every photon number n."""

from collections.abc import Iterator

from appendix_checks import mutants
from appendix_checks.claim import Claim
from appendix_checks.claims import gradient_bounds, gradient_variance, projector_coefficients, variance
from appendix_checks.implementation import Implementation, K, M, N, R
from appendix_checks.lemmas import build_region
from appendix_checks.outcomes import CheckOutcome, check_lemma
from appendix_checks.reference.schur_weyl import compute_double_commutator
from reptheory.exact.domains import Argument, Coefficient, count_multisets, factorial, summation
from reptheory.rendering.document import parse_tex


def _compute_swap_trace(i: Argument) -> Coefficient:
    """Return t_i = Tr S_i."""
    return count_multisets(M, N) ** 2 / count_multisets(M, i)


def _compute_transition_coefficient(i: Argument, offset: int) -> Coefficient:
    """Return the coefficient of S_(i + change) in A(S_i)."""
    return -compute_double_commutator(i, N, M)[offset] / M**2


def check_eigenvectors(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Check that the V_k are eigenvectors of A, and that Tr V_k S_n = d_k."""

    def v(r: Argument) -> Coefficient:
        return implementation.compute_projector_coefficient(K, r) * (factorial(N) / factorial(r)) ** 2

    gradient_factor, region = implementation.compute_gradient_factor(K, M), build_region(k=0, n=K, m=2)
    yield check_lemma("$A(S_k)$ has no part along $S_{k+1}$", _compute_transition_coefficient(K, 1), "==", 0, region)
    yield check_lemma(
        r"Its part along $S_k$ is $\alpha_k = c_k/m^2$",
        _compute_transition_coefficient(K, 0),
        "==",
        gradient_factor,
        region,
    )
    yield check_lemma(
        r"Its part along $S_{k-1}$ is $\beta_k = -2k^2/m^2$",
        _compute_transition_coefficient(K, -1),
        "==",
        -2 * K**2 / M**2,
        region,
    )
    description = r"$\alpha_r v_r + \beta_{r+1} v_{r+1} = v_r c_k/m^2$"
    image = v(R) * _compute_transition_coefficient(R, 0) + v(R + 1) * _compute_transition_coefficient(R + 1, -1)
    yield check_lemma(description, image, "==", gradient_factor * v(R), build_region(r=0, k=R + 1, n=K, m=2))
    trace = _compute_swap_trace(K) * _compute_transition_coefficient(K, 0) + _compute_swap_trace(
        K - 1
    ) * _compute_transition_coefficient(K, -1)
    yield check_lemma(r"$\alpha_k t_k + \beta_k t_{k-1} = 0$", trace, "==", 0, build_region(k=1, n=K, m=2))
    total = summation(lambda r: v(r) * _compute_swap_trace(N - r), "r", 0, K)
    yield check_lemma(r"$\sum_r v_r t_{n-r} = d_k$", total, "==", implementation.dimension(K, M), region)


CLAIM = Claim(
    title="Eq. (3), (4) and (5) for all n",
    statement=parse_tex(r"\mathrm{Tr}[V_k V_l] = d_k \delta_{kl}, \quad V_k = \sum_r b(k,r)\, S_r\, n!^2 / r!^2"),
    scope="every state and observable, all m and n",
    method=r"Since $\|P_k X\|^2 = \mathrm{Tr}[V_k\, X \otimes X]$, this is Eq. (3). Write $v_r$ for the coefficient of"
    r" $S_r$ in $V_k$. Each $V_k$ is an eigenvector of the self-adjoint map $A$, which is $-1/m^2$ times the double"
    r" commutator, with the distinct values $c_k/m^2$. That makes the $V_k$ orthogonal and gives Eq. (5), and $V_0$ is"
    r" a multiple of the identity, which gives Eq. (4). The $V_k$ add up to the full swap $S_n$, so"
    r" $\mathrm{Tr}\, V_k^2 = \mathrm{Tr}[V_k S_n]$. There $S_r S_n = S_{n-r}$. The traces $t_i = \mathrm{Tr}\, S_i ="
    r" D^2 / \binom{m+i-1}{i}$ follow from $t_0 = D^2$, since a commutator has trace 0. At $m = 1$ the cost is"
    " constant.",
    assumed_results=r"Schur-Weyl duality; that $L$ is $n$ times a partial trace; and that $\sum_G G \otimes G$ swaps"
    " two photons.",
    dependencies=[projector_coefficients.CLAIM, gradient_bounds.CLAIM, variance.CLAIM, gradient_variance.CLAIM],
    check=check_eigenvectors,
    mutants=[
        mutants.GRADIENT_OFF_BY_ONE,
        mutants.NO_GENERATOR_COUNT,
        mutants.FULL_SPACE_DIMENSION,
        mutants.UNSIGNED_COEFFICIENTS,
    ],
)
