"""Theorem: the formula for the covariance of two costs with different photon numbers."""

from collections.abc import Iterator

from appendix_checks import mutants
from appendix_checks.claim import Claim
from appendix_checks.claims import adjointness, all_photons, commutation, decomposition, ladder_eigenvalue
from appendix_checks.implementation import Implementation, K, M
from appendix_checks.lemmas import build_region
from appendix_checks.outcomes import CheckOutcome, check_lemma
from reptheory.exact.domains import Argument, Coefficient, factorial, make_symbol
from reptheory.rendering.document import parse_tex

A, B = map(make_symbol, "ab")


def compute_norm_ratio(k: Argument, m: Argument, a: Argument, b: Argument) -> Coefficient:
    """Return Lambda_k, the product of (j-k)(j+k+m-1) over j = b+1, ..., a."""
    return factorial(a - k) * factorial(a + k + m - 1) / (factorial(b - k) * factorial(b + k + m - 1))


def check_norm_ratio(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Check, by induction on a, that R^(a-b) multiplies the inner products of component k by Lambda_k."""
    region, ratio = build_region(k=0, b=K, a=B, m=1), compute_norm_ratio(K, M, A, B)
    yield check_lemma(
        r"As a ratio of factorials, $\Lambda_k$ is 1 at $a = b$",
        compute_norm_ratio(K, M, B, B),
        "==",
        1,
        build_region(k=0, b=K, m=1),
    )
    step_factor = implementation.ladder_value(K, M, A) + implementation.grading_value(M, A)
    description = r"From $a$ to $a + 1$, $\Lambda_k$ gains the value of $LR = RL + H$"
    yield check_lemma(description, compute_norm_ratio(K, M, A + 1, B), "==", ratio * step_factor, region)
    yield check_lemma("That value is the factor for $j = a + 1$", step_factor, "==", (A + 1 - K) * (A + K + M), region)
    yield check_lemma("It is positive", step_factor, ">", 0, region)


CLAIM = Claim(
    title="The covariance across photon numbers",
    statement=parse_tex(
        r"\mathrm{Cov}(f_a, f_b) = \sum_{k \ge 1} w_k(\rho)\, w_k(O) / (d_k \Lambda_k), \quad"
        r" w_k(X) = \mathrm{Tr}[X_a R^{a-b} P_k X_b], \quad \Lambda_k = \prod_{j=b+1}^{a} (j-k)(j+k+m-1)"
    ),
    scope="every state and observable, all m and all photon numbers a >= b",
    method=r"$R^{a-b}$ commutes with the interferometer and takes component $k$ of $b$ photons to that of $a$ photons."
    r" Its adjoint is $L^{a-b}$, so it multiplies inner products there by the values of $LR$ along the way, whose"
    r" product is $\Lambda_k$ by induction on $a$. So $f_b$ is the sum over $k \le b$ of the costs of the state"
    r" $R^{a-b} P_k \rho_b / \Lambda_k$ and the observable $R^{a-b} P_k O_b$, on $a$ photons. There Eq. (4), as a"
    " bilinear form, gives the covariance with $f_a$.",
    assumed_results="that Eq. (4) holds as a bilinear form in two costs, since the identity behind it is one of"
    " operators on two copies.",
    dependencies=[
        adjointness.CLAIM,
        commutation.CLAIM,
        ladder_eigenvalue.CLAIM,
        decomposition.CLAIM,
        all_photons.CLAIM,
    ],
    check=check_norm_ratio,
    mutants=[mutants.LADDER_OFF_BY_ONE, mutants.GRADING_WITHOUT_M],
)
