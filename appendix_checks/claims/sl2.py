"""Theorem: the maps L, R and H satisfy the commutation relations of sl2."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import cast

from flint import fmpq_mpoly

from appendix_checks import mutants
from appendix_checks.claim import Claim
from appendix_checks.implementation import Implementation
from appendix_checks.outcomes import CheckOutcome
from appendix_checks.reference.generic_monomials import (
    SUFFICIENCY_ARGUMENT,
    SUFFICIENT_MODE_COUNTS,
    GenericPolynomial,
    check_vanishes,
)
from reptheory.algebra.operator_symbols import get_symbol_ring
from reptheory.rendering.document import parse_tex


def check_sl2_relations(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Apply each commutator to a generic monomial."""
    lowering, raising = implementation.apply_lowering, implementation.apply_raising
    for m in SUFFICIENT_MODE_COUNTS:
        # grading_value only adds and scales, so it accepts polynomials
        eigenvalue = cast(Callable[[fmpq_mpoly], fmpq_mpoly], partial(implementation.grading_value, m))
        x = GenericPolynomial.from_exponents(get_symbol_ring(m))
        grading = partial(GenericPolynomial.scale_by_photon_number, get_factor=eigenvalue)
        yield check_vanishes(lowering(raising(x)) - raising(lowering(x)) - grading(x), "[L,R] = H")
        yield check_vanishes(grading(raising(x)) - raising(grading(x)) - raising(x) * 2, "[H,R] = 2R")
        yield check_vanishes(grading(lowering(x)) - lowering(grading(x)) + lowering(x) * 2, "[H,L] = -2L")


CLAIM = Claim(
    title="The sl2 relations",
    statement=parse_tex(r"[L,R] = H = 2n + m, \quad [H,R] = 2R, \quad [H,L] = -2L"),
    method=rf"Here $L(X) = \sum_i a_i X a_i^\dagger$ and $R(X) = \sum_i a_i^\dagger X a_i$. {SUFFICIENCY_ARGUMENT}",
    check=check_sl2_relations,
    mutants=[mutants.GRADING_WITHOUT_M, mutants.UNEVEN_LOWERING, mutants.DOUBLE_RAISING],
)
