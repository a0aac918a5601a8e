"""Theorems for fermions: the irreducible components, their eigenvalues and projectors, and Eq. (3), (4) and (5)."""

import math
from collections.abc import Iterator
from itertools import combinations

from flint import fmpq

from appendix_checks import mutants
from appendix_checks.claim import Claim
from appendix_checks.claims import fermionic_maps
from appendix_checks.claims.fermionic_claim import FERMIONIC_SCOPE, bind_to_fermions
from appendix_checks.implementation import Implementation, K, M, N, R, extract_term_factor
from appendix_checks.lemmas import build_region
from appendix_checks.outcomes import CheckOutcome, check_condition, check_lemma
from reptheory.algebra.operator_symbols import get_symbol_ring
from reptheory.exact.domains import Argument, Coefficient, binomial, factorial, make_symbol, power
from reptheory.exact.hypergeometric_sums import build_finite_sum, substitute_symbols
from reptheory.exact.surd import ONE
from reptheory.rendering.document import parse_tex
from reptheory.representations.dual_pairs import BOSONIC_PAIR

_COMPONENT_SCOPE = "all m, n and k <= min(n, m - n)"
_MAX_EXPLICIT_MODES = 8
_BOSONIC_LADDER = mutants.replace_fields("$RL$ has its bosonic value", ladder_value=BOSONIC_PAIR.compute_ladder_value)
_FULL_SPACE_DIMENSION = mutants.replace_fields(
    r"$d_k = \binom{m}{k}^2$",
    dimension=lambda k, m: binomial(m, k) ** 2,
    moment_term=lambda state, observable, k, m: state * observable / binomial(m, k) ** 2,
)


def _build_highest_weight(k: int, m: int) -> list[int]:
    return [1] * k + [0] * (m - 2 * k) + [-1] * k


def check_eigenvalues(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Check an induction on n for the eigenvalue of RL, its sign, and the value of the Casimir that follows."""
    eigenvalue, region = implementation.ladder_value, build_region(k=0, n=K, m=N + K)
    yield check_lemma("The value at $n = k$ is 0", eigenvalue(K, M, K), "==", 0, build_region(k=0, m=2 * K))
    next_value, expected = eigenvalue(K, M, N + 1), eigenvalue(K, M, N) + implementation.grading_value(M, N)
    yield check_lemma("The value at $n + 1$ is that at $n$, plus $m - 2n$", next_value, "==", expected, region)
    yield check_lemma("It is positive if $n < m - k$", next_value, ">", 0, build_region(k=0, n=K, m=N + K + 1))
    yield check_lemma("It is 0 if $n = m - k$", eigenvalue(K, N + K, N + 1), "==", 0, build_region(k=0, n=K))
    from_ladder = 2 * N * (M + 1 - N) - 2 * eigenvalue(K, M, N)
    yield check_lemma("$c_k = 2n(m+1-n) - 2RL$", implementation.casimir_value(K, M), "==", from_ladder, region)


def check_dimensions(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Check that the d_k telescope, and compare d_k with Weyl's product."""
    dimension = implementation.dimension
    yield check_lemma("$d_0 = 1$", dimension(0, M), "==", 1, build_region(m=1))
    growth = (factorial(M) / factorial(K) / factorial(M - K)) ** 2
    growth -= (factorial(M) / factorial(K - 1) / factorial(M - K + 1)) ** 2
    yield check_lemma("$D^2$ grows by $d_k$ at $n = k$", dimension(K, M), "==", growth, build_region(k=1, m=2 * K))
    closed_form = (M + 1 - 2 * K) / (M + 1) * binomial(M + 1, K) ** 2
    yield check_lemma("$d_k$ is the collected product", dimension(K, M), "==", closed_form, build_region(k=0, m=2 * K))
    for m in range(1, _MAX_EXPLICIT_MODES + 1):
        for k in range(m // 2 + 1):
            weight = _build_highest_weight(k, m)
            full_product = math.prod(fmpq(weight[i] - weight[j] + j - i, j - i) for i, j in combinations(range(m), 2))
            yield check_condition(dimension(k, m) == full_product, f"at m = {m}, d_{k} is not Weyl's product")


def check_highest_weight_vectors(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Check that the operator that moves the last k modes to the first k is primitive, and of highest weight."""
    act = implementation.apply_adjoint_action
    for m in range(1, _MAX_EXPLICIT_MODES + 1):
        for k in range(m // 2 + 1):
            mask = (2**k - 1) * (1 + 2 ** (2 * m - k))
            vector = implementation.exterior_polynomial(get_symbol_ring(m), {mask: 1})
            images = [implementation.apply_lowering(vector)]
            images += [act(vector, i, j) for i, j in combinations(range(m), 2)]
            images += [act(vector, i, i) - vector * weight for i, weight in enumerate(_build_highest_weight(k, m))]
            yield check_condition(
                not any(image.terms for image in images),
                f"at m = {m}, k = {k}, v is not a primitive vector of that highest weight",
            )


def _compute_closed_form(k: Argument, r: Argument) -> Coefficient:
    """Return the projector coefficient b(k,r) as the claim states it."""
    numerator = power(-1, k - r) * (M + 1 - 2 * k) * factorial(M - N - k)
    return numerator / (factorial(k - r) * factorial(N - k) * factorial(M + 1 - k - r))


def check_projector_coefficients(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Check the closed form, the step from n to n + 1, and that the projectors add up to 1 while 2n <= m."""
    b, closed_form = implementation.compute_projector_coefficient, _compute_closed_form(K, R)
    region = build_region(r=0, k=R, n=K, m=N + K)
    yield check_lemma("The library's $b(k,r)$ is the one above", b(K, R), "==", closed_form, region)
    yield check_lemma(
        "$b(k,r)$ at $n + 1$, times the value of $RL$ there, is $b(k,r)$ at $n$",
        b(K, R, N + 1) * implementation.ladder_value(K, M, N + 1),
        "==",
        b(K, R),
        build_region(r=0, k=R, n=K, m=N + K + 1),
    )
    yield check_lemma("$b(n,n) = 1$", b(N, N), "==", 1, build_region(n=0, m=2 * N))
    total = build_finite_sum(lambda k: substitute_symbols(closed_form, {"k": k}), make_symbol("_k"), R, N)
    yield check_lemma(r"$\sum_k b(k,r) = 0$", total, "==", 0, build_region(r=0, n=R + 1, m=2 * N))


def check_moment_equations(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Compare the factor of each pair of component norms in Eq. (3), (4) and (5) with what Schur's lemma gives."""
    first_factors = [extract_term_factor(x, 0) for x in (implementation.second_moment, implementation.variance)]
    yield check_condition(first_factors == [1, 0], "T_0 must be in the second moment, and not in the variance")
    yield check_condition(extract_term_factor(implementation.variance, 1) == 1, "T_1 is not in the variance")
    region = build_region(k=1, m=2 * K)
    for name, equation in (("(3)", implementation.second_moment), ("(4)", implementation.variance)):
        yield check_lemma(f"$T_k$ has the factor 1 in Eq. {name}", extract_term_factor(equation, K), "==", 1, region)
    gradient_factor, expected = implementation.compute_gradient_factor(K, M), implementation.casimir_value(K, M) / M**2
    yield check_lemma("It has the factor $c_k/m^2$ in Eq. (5)", gradient_factor, "==", expected, region)
    term = implementation.moment_term(ONE, ONE, K, M) * (binomial(M, K) ** 2 - binomial(M, K - 1) ** 2)
    yield check_lemma("The library's $T_k$ divides by $d_k$", term, "==", 1, build_region(k=0, m=2 * K))


EIGENVALUES = bind_to_fermions(
    Claim(
        title="the eigenvalues of RL and the Casimir",
        statement=parse_tex(
            r"RL = (n-k)(m-n-k+1), \quad c_k = 2k(m+1-k)"
            r" \quad \mathrm{on} \quad R^{n-k} v, \quad v \in W_k, \quad Lv = 0"
        ),
        scope=_COMPONENT_SCOPE,
        method="Induction on $n$. The value is 0 at $n = k$, and $LR = RL + H$ adds $m - 2n$ at each step. It is"
        " positive up to $n = m - k$, so $R^{n-k} v$ is not zero there, and the ladder ends at that $n$. The Casimir"
        " identity then gives $c_k$.",
        dependencies=[fermionic_maps.SL2, fermionic_maps.ADJOINTNESS, fermionic_maps.CASIMIR_IDENTITY],
        check=check_eigenvalues,
        mutants=[
            _BOSONIC_LADDER,
            mutants.replace_fields("$c_k$ has its bosonic value", casimir_value=BOSONIC_PAIR.compute_casimir_value),
            mutants.CASIMIR_PLUS_ONE,
        ],
    )
)
DIMENSIONS = bind_to_fermions(
    Claim(
        title="the dimensions",
        statement=parse_tex(r"\sum_{k} d_k = D^2, \quad d_k = \binom{m}{k}^2 - \binom{m}{k-1}^2"),
        scope=_COMPONENT_SCOPE,
        method=r"The sum over $k$ up to the smaller of $n$ and $m - n$ telescopes, and $D$ is the same at both. For the"
        r" highest weight with $k$ entries 1 and $k$ entries $-1$, the factors of Weyl's formula collect to"
        r" $\binom{m+1}{k}^2 (m+1-2k)/(m+1)$. That equals $d_k$ by a normal form. The uncollected product is compared"
        f" too, up to $m = {_MAX_EXPLICIT_MODES}$.",
        assumed_results="the collected form of Weyl's product, which is the hook-content formula for two columns.",
        check=check_dimensions,
        mutants=[_FULL_SPACE_DIMENSION],
    )
)
DECOMPOSITION = bind_to_fermions(
    Claim(
        title="the irreducible components",
        statement=parse_tex(
            r"W_n = \lambda_0 + \dots + \lambda_q, \quad q = \mathrm{min}(n, m-n),"
            r" \quad \lambda_k = R^{n-k} (\ker L \cap W_k)"
        ),
        scope=FERMIONIC_SCOPE,
        method=r"Let $v$ be the $|s\rangle\langle t|$ in which $s$ fills the first $k$ modes and $t$ the last $k$. It"
        r" is annihilated by $L$, and has the highest weight $s - t$. A term of $L$ or of a generator depends, up to a"
        f" sign, on at most two modes, and every kind of pair occurs at the $m \\le {_MAX_EXPLICIT_MODES}$ that are"
        " checked. So $R^{n-k} v$, which is not zero, generates an irreducible module of dimension $d_k$. These modules"
        " are inequivalent, and their dimensions add up to $D^2$, so they span $W_n$.",
        assumed_results="complete reducibility, the theorem of the highest weight and Weyl's dimension formula for"
        " $U(m)$.",
        dependencies=[fermionic_maps.COMMUTATION, EIGENVALUES, DIMENSIONS],
        check=check_highest_weight_vectors,
        mutants=[
            mutants.wrap_result("each generator is doubled", "apply_adjoint_action", lambda image, x, i, j: image * 2)
        ],
    )
)
PROJECTORS = bind_to_fermions(
    Claim(
        title="the projectors in closed form",
        statement=parse_tex(
            r"P_k = \sum_{r \le k} b(k,r) R^{n-r} L^{n-r}, \quad"
            r" b(k,r) = (-1)^{k-r} (m+1-2k) (m-n-k)! / ((k-r)! (n-k)! (m+1-k-r)!)"
        ),
        scope=_COMPONENT_SCOPE,
        method=r"The recursion sets $P_k = R P_k L / ((n-k)(m-n-k+1))$ for $k < n$. Component $k = n$ exists only if"
        r" $2n \le m$, and then the $P_k$ must add up to 1. For that, the sum of $b(k,r)$ over $k$ must vanish for"
        " $r < n$.",
        dependencies=[DECOMPOSITION],
        check=check_projector_coefficients,
        mutants=[mutants.UNSIGNED_COEFFICIENTS, _BOSONIC_LADDER],
    )
)
MOMENTS = bind_to_fermions(
    Claim(
        title="Eq. (3), (4) and (5)",
        statement=parse_tex(
            r"\mathrm{E}\, f^2 = \sum_{k \ge 0} T_k, \quad \mathrm{Var}\, f = \sum_{k \ge 1} T_k,"
            r" \quad \mathrm{Var}\, \partial f = \sum_{k \ge 1} c_k T_k / m^2"
        ),
        scope="every state and observable, all m and n <= m",
        method=r"The components are irreducible and inequivalent, so Schur's orthogonality relations give Eq. (3)."
        r" Component 0 is the multiples of the identity, so $T_0$ is the squared mean. The squares of the generators"
        " add up to the Casimir, which gives Eq. (5). The steps show that the library's equations have these factors."
        " Unlike the bosonic proof, this one has no second route through the partial swaps.",
        assumed_results="Schur's orthogonality relations.",
        dependencies=[DECOMPOSITION, PROJECTORS],
        check=check_moment_equations,
        mutants=[
            mutants.SUM_FROM_ZERO,
            mutants.SUM_FROM_TWO,
            mutants.GRADIENT_OFF_BY_ONE,
            mutants.NO_GENERATOR_COUNT,
            _FULL_SPACE_DIMENSION,
        ],
    )
)
CLAIMS = [EIGENVALUES, DIMENSIONS, DECOMPOSITION, PROJECTORS, MOMENTS]
