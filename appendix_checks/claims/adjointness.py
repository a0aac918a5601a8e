"""Theorem: the raising map R is the adjoint of the lowering map L."""

import math
from collections.abc import Iterator
from operator import sub

from appendix_checks import mutants
from appendix_checks.claim import Claim
from appendix_checks.implementation import Implementation
from appendix_checks.outcomes import CheckOutcome
from appendix_checks.reference.generic_monomials import SUFFICIENT_MODE_COUNTS, GenericPolynomial, check_vanishes
from reptheory.algebra.operator_symbols import get_symbol_ring
from reptheory.rendering.document import parse_tex


def check_adjointness(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Build the adjoint of R from its coefficients and the norms s! t!, and compare it with L."""
    for m in SUFFICIENT_MODE_COUNTS:
        x, adjoint = GenericPolynomial.from_exponents(get_symbol_ring(m)), []
        for shift in implementation.apply_raising(x).terms:
            preimage = GenericPolynomial.from_exponents(
                get_symbol_ring(m), list(map(sub, x.exponents, shift, strict=True))
            )
            norm_ratio = math.prod(
                e - step for e, count in zip(x.exponents, shift, strict=True) for step in range(count)
            )
            adjoint.append(
                (tuple(-count for count in shift), implementation.apply_raising(preimage).terms[shift] * norm_ratio)
            )
        yield check_vanishes(
            implementation.apply_lowering(x) - GenericPolynomial(get_symbol_ring(m), x.exponents, adjoint), "L = R+"
        )


CLAIM = Claim(
    title="L and R are adjoint",
    statement=parse_tex(r"\mathrm{Tr}[R(X)^\dagger Y] = \mathrm{Tr}[X^\dagger L(Y)]"),
    method="As for the sl2 relations. The monomials are orthogonal, with squared norms $s!\\,t!$.",
    check=check_adjointness,
    mutants=[mutants.UNEVEN_LOWERING, mutants.DOUBLE_RAISING],
)
