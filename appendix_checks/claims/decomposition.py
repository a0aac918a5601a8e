"""Theorem: Eq. (2), the decomposition of the operator space W_n into irreducible components."""

from collections.abc import Iterator
from itertools import combinations

from appendix_checks import mutants
from appendix_checks.claim import Claim
from appendix_checks.claims import commutation, dimension_sum, ladder_eigenvalue, weyl_dimension
from appendix_checks.implementation import Implementation
from appendix_checks.outcomes import CheckOutcome
from appendix_checks.reference.generic_monomials import (
    SUFFICIENT_MODE_COUNTS,
    GenericPolynomial,
    check_vanishes,
    get_occupation_symbols,
)
from reptheory.algebra.operator_symbols import get_symbol_ring
from reptheory.rendering.document import parse_tex


def check_highest_weight_vector(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Check that |k,0,...,0><0,...,0,k| is primitive, and a highest-weight vector."""
    for m in SUFFICIENT_MODE_COUNTS[1:]:
        k = get_occupation_symbols(m)[0]
        vector = GenericPolynomial.from_exponents(get_symbol_ring(m), [k, *[0 * k] * (2 * m - 2), k])
        yield check_vanishes(implementation.apply_lowering(vector), "Lv = 0")
        for i, j in combinations(range(m), 2):
            yield check_vanishes(implementation.apply_adjoint_action(vector, i, j), f"ad E_{i}{j} v = 0")
        for i, weight in enumerate([k, *[0 * k] * (m - 2), -k]):
            yield check_vanishes(
                implementation.apply_adjoint_action(vector, i, i) - vector * weight, f"entry {i} of the weight"
            )


def _flip_commutator_sign(image: GenericPolynomial, x: GenericPolynomial, i: int, j: int) -> GenericPolynomial:
    """Turn `image`, the commutator of E_ij with `x`, into the anticommutator."""
    m = x.context().nvars() // 2
    return image + x.derivative(m + i) * x.context().gen(m + j) * 2


CLAIM = Claim(
    title="Eq. (2): the irreducible components",
    statement=parse_tex(r"W_n = \lambda_0 + \dots + \lambda_n, \quad \lambda_k = R^{n-k} (\ker L \cap W_k)"),
    method=r"The operator $v = (a_0^\dagger)^k |0\rangle\langle 0| a_{m-1}^k$, with symbolic $k$, is annihilated by"
    r" $L$ and has highest weight $(k, 0, \dots, 0, -k)$; few modes suffice, as for the sl2 relations."
    r" So $R^{n-k} v$, which is"
    " not zero, generates an irreducible module of dimension $d_k$. These modules are inequivalent, and their"
    " dimensions add up to $D^2$, so they span $W_n$. At $m = 1$, $W_n$ has dimension 1.",
    assumed_results="complete reducibility, the theorem of the highest weight and Weyl's dimension formula for $U(m)$.",
    dependencies=[commutation.CLAIM, ladder_eigenvalue.CLAIM, dimension_sum.CLAIM, weyl_dimension.CLAIM],
    check=check_highest_weight_vector,
    mutants=[
        mutants.wrap_result("the generators act by anticommutators", "apply_adjoint_action", _flip_commutator_sign)
    ],
)
