"""Code check: moments of any order, against Weingarten integration and against Eq. (3)."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import cast

from appendix_checks import mutants
from appendix_checks.claims.code.comparison import check_equal, format_request, make_code_check
from appendix_checks.claims.code.second_moments import CostText, build_cost_matrices
from appendix_checks.implementation import Implementation
from appendix_checks.outcomes import CheckOutcome
from appendix_checks.reference import weingarten
from reptheory.inputs.problem_input import read_problem
from reptheory.model.problem import Problem
from reptheory.parsing.exact_numbers import parse_exact_number
from reptheory.results.higher_order_moments import HigherMoments

POWER_CASES: list[tuple[CostText, int]] = [
    (("1,0,0", "n0 - 2*n1", "fock"), 4),
    (("1,1", "parity(0)", "fock"), 3),
]
PRODUCT_CASES: list[list[CostText]] = [
    [("|1,0> + i|0,1>", "Y0", "fock"), ("|1,0> + |0,1>", "X0", "dual_rail"), ("1,0", "n0", "fock")],
    [("1,1,0", "click(0)", "[2]<2"), ("0,0,1", "n0", "fock"), ("1,1,0", "n1", "unbunched")],
]
SQUARE_CASES = [
    {"state": "1,0,1,0,1,0,1,0,1,0", "observable": "Z0*X1", "postselect": "dual_rail"},
    {"state": "3,2,1,0,0", "observable": "n0*n1 + click(2)", "postselect": "[3,4]<2"},
    {"state": "1,1,1,1,0,0,0", "observable": "n0", "postselect": "unbunched"},
]


def check_higher_moments(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Integrate powers and products monomial by monomial, and compare larger squares with Eq. (3)."""
    for cost, order in POWER_CASES:
        state, observable, rule = cost
        actual = cast("HigherMoments", implementation.moments(state, observable, postselect=rule, order=order)).moments[
            -1
        ]
        yield check_equal(
            f"{'; '.join(cost)}; order {order}",
            "moment",
            actual,
            weingarten.compute_product_mean([build_cost_matrices(cost)] * order),
        )
    for costs in PRODUCT_CASES:
        actual = implementation.mean_of_product(*(read_problem(state, x, postselect=rule) for state, x, rule in costs))
        case_label = " times ".join(f"({'; '.join(cost)})" for cost in costs)
        yield check_equal(
            case_label, "mean", actual, weingarten.compute_product_mean(list(map(build_cost_matrices, costs)))
        )
    for request in SQUARE_CASES:
        result = implementation.moments(**request)
        actual = implementation.mean_of_product(result.problem, result.problem)
        yield check_equal(
            f"{format_request(request)}; squared", "mean", actual, parse_exact_number(result.second_moment)
        )


def _substitute_central_moments(result: object, *problem: str, **options: object) -> object:
    return SimpleNamespace(moments=getattr(result, "central_moments", None)) if "order" in options else result


def _decouple_first_cost(implementation: Implementation) -> Implementation:
    """Return an implementation in which the first cost of a product is independent of the others."""

    def multiply_means(first: Problem, *others: Problem) -> object:
        return implementation.mean_of_product(first) * implementation.mean_of_product(*others)

    return mutants.replace_fields("", mean_of_product=multiply_means).apply(implementation)


CLAIM = make_code_check(
    "Moments of any order",
    r"$\mathrm{E}[f_1 ... f_t]$ from the partitions of $t$ copies is the Haar integral of that product.",
    check_higher_moments,
    method="Small products are written out with permanents, and each monomial is integrated with the Weingarten"
    " function. Their costs differ in state, observable, postselection and photon number. Larger squares are"
    " compared with Eq. (3), which uses the other duality.",
    assumed_results="Weingarten's formula.",
    mutants=[
        mutants.wrap_result("central moments stand for raw ones", "moments", _substitute_central_moments),
        mutants.Mutant("the first cost has an interferometer of its own", _decouple_first_cost),
    ],
)
