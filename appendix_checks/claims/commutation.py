"""Theorem: L and R commute with the adjoint action of gl(m)."""

from collections.abc import Iterator
from itertools import product

from appendix_checks import mutants
from appendix_checks.claim import Claim
from appendix_checks.implementation import Implementation
from appendix_checks.outcomes import CheckOutcome
from appendix_checks.reference.generic_monomials import SUFFICIENT_MODE_COUNTS, GenericPolynomial, check_vanishes
from reptheory.algebra.operator_symbols import get_symbol_ring
from reptheory.rendering.document import parse_tex


def check_commutation(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Apply each commutator to a generic monomial."""
    for m in SUFFICIENT_MODE_COUNTS:
        x = GenericPolynomial.from_exponents(get_symbol_ring(m))
        for i, j, (name, ladder) in product(
            range(m), range(m), (("L", implementation.apply_lowering), ("R", implementation.apply_raising))
        ):
            yield check_vanishes(
                ladder(implementation.apply_adjoint_action(x, i, j))
                - implementation.apply_adjoint_action(ladder(x), i, j),
                f"[{name}, ad E_{i}{j}] = 0",
            )


CLAIM = Claim(
    title="L and R commute with gl(m)",
    statement=parse_tex(r"[L, \mathrm{ad}\, E_{ij}] = [R, \mathrm{ad}\, E_{ij}] = 0, \quad E_{ij} = a_i^\dagger a_j"),
    method="As for the sl2 relations, for every pair $i, j$.",
    check=check_commutation,
    mutants=[mutants.UNEVEN_LOWERING],
)
