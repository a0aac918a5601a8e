"""Code check: irreps of U(m), against Weyl's character formula."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from operator import add

from flint import fmpq

from appendix_checks import mutants
from appendix_checks.claims.code.comparison import check_equal, make_code_check
from appendix_checks.implementation import Implementation
from appendix_checks.outcomes import CheckOutcome, check_condition
from appendix_checks.reference.weyl_characters import compute_character_terms
from reptheory.results.irreps import Irrep

_HIGHEST_WEIGHT_PAIRS = (
    ((2, 0, -2), (2, 1, -1)),
    ((2, 1, 0, -1), (1, 1, -1, -1)),
    ((-1, -1, -3), (3, 1, 1)),
    ((3, 0, 0, 0, -1), (1, 0, 0, 0, -1)),
)
_EIGENVALUES = (2, -3, 2, 5, 7)


def _sum_characters(multiplicities: Mapping[Irrep, int]) -> Counter[tuple[int, ...]]:
    """Return the coefficients of the character of a direct sum."""
    total: Counter[tuple[int, ...]] = Counter()
    for irrep, multiplicity in multiplicities.items():
        total.update({x: count * multiplicity for x, count in compute_character_terms(irrep.highest_weight).items()})
    return total


def check_irreps(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Compare each quantity of an irrep with the one that its character determines."""
    for weight, other_weight in _HIGHEST_WEIGHT_PAIRS:
        irrep, terms, m = implementation.create_irrep(weight), compute_character_terms(weight), len(weight)
        case, eigenvalues = f"the highest weight {weight}", _EIGENVALUES[:m]
        yield check_condition(irrep.weight_multiplicities() == terms, f"the weights for {case} differ", case)
        for dimension in (irrep.dimension, implementation.create_irrep(weight, modes="m").dimension.subs("m", m)):
            yield check_equal(case, "dimension", dimension, sum(terms.values()))
        casimir = sum(x * (x + m - 1 - 2 * index) for index, x in enumerate(weight))
        yield check_equal(case, "Casimir eigenvalue", irrep.casimir, casimir)
        monomials = (math.prod(map(pow, map(fmpq, eigenvalues), x, strict=True)) * count for x, count in terms.items())
        yield check_equal(case, "character", irrep.character(eigenvalues), sum(monomials))
        restriction: Counter[tuple[int, ...]] = Counter()
        product: Counter[tuple[int, ...]] = Counter()
        other_terms = compute_character_terms(other_weight)
        for x, count in terms.items():
            restriction[x[:-1]] += count
            product.update({tuple(map(add, x, y, strict=True)): count * other for y, other in other_terms.items()})
        actual_restriction = _sum_characters(implementation.branch_irrep(irrep))
        yield check_condition(actual_restriction == restriction, f"the restriction for {case} differs", case)
        case = f"the product of {weight} and {other_weight}"
        actual_product = _sum_characters(implementation.multiply_irreps(irrep, Irrep(other_weight)))
        yield check_condition(actual_product == product, f"{case} differs", case)


CLAIM = make_code_check(
    "Irreps of U(m)",
    "The dimensions, characters, weight multiplicities, tensor products and restrictions of Irrep are correct.",
    check_irreps,
    method="Each character is computed as a quotient of two alternating polynomials. The character of a tensor product"
    " is the product of the characters, and a restriction sets the last eigenvalue to 1.",
    assumed_results="Weyl's character formula.",
    mutants=[
        mutants.wrap_result("an irrep is replaced by its dual", "create_irrep", lambda irrep, *_, **__: irrep.dual),
        mutants.wrap_result("no irrep occurs twice", "multiply_irreps", lambda result, *_: dict.fromkeys(result, 1)),
        mutants.wrap_result("a branch is missing", "branch_irrep", lambda result, _: dict(list(result.items())[1:])),
    ],
)
