"""Theorem: the quadratic Casimir operator of gl(m) equals 2n(n+m-1) - 2RL."""

from collections.abc import Iterator

from appendix_checks import mutants
from appendix_checks.claim import Claim
from appendix_checks.implementation import Implementation
from appendix_checks.outcomes import CheckOutcome
from appendix_checks.reference.generic_monomials import SUFFICIENT_MODE_COUNTS, GenericPolynomial, check_vanishes
from reptheory.algebra.operator_symbols import get_symbol_ring
from reptheory.rendering.document import parse_tex


def check_casimir_identity(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Apply both sides to a generic monomial."""
    for m in SUFFICIENT_MODE_COUNTS:
        x = GenericPolynomial.from_exponents(get_symbol_ring(m))
        n = sum(x.exponents[:m])
        right = x * (2 * n * (n + m - 1)) - implementation.apply_raising(implementation.apply_lowering(x)) * 2
        yield check_vanishes(implementation.apply_casimir(x) - right, "the identity")


CLAIM = Claim(
    title="The Casimir in terms of RL",
    statement=parse_tex(r"\sum_{i,j} \mathrm{ad}\, E_{ij}\, \mathrm{ad}\, E_{ji} = 2n(n+m-1) - 2RL"),
    method="As for the sl2 relations. The left side is built from the generators.",
    check=check_casimir_identity,
    mutants=[
        mutants.DOUBLE_RAISING,
        mutants.wrap_result("the Casimir is 1 too large", "apply_casimir", lambda image, x: image + x),
    ],
)
