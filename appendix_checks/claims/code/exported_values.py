"""Code check: the values in JSON output, in tables and in plain SymPy expressions."""

import json
from collections.abc import Iterator

from appendix_checks.claims.code.comparison import (
    MOMENT_NAMES,
    build_case_request,
    check_equal,
    format_request,
    make_code_check,
)
from appendix_checks.claims.code.numeric_moments import N0, SUBSPACE_CASES
from appendix_checks.claims.code.symbolic_formulas import SHORT_FORM_CASES, SUM_CASES
from appendix_checks.implementation import Implementation
from appendix_checks.outcomes import CheckOutcome, check_condition
from appendix_checks.reference.enumeration import ReferenceCase
from appendix_checks.reference.fock_space import DUAL_RAIL, UNBUNCHED, make_single_photons
from reptheory.parsing.exact_numbers import parse_exact_number
from reptheory.results.tabulation import table


def _check_exported_row(case_label: str, row: dict[str, str], case: ReferenceCase) -> Iterator[CheckOutcome]:
    """Compare the exact and decimal values in one JSON `row` with the reference values of `case`."""
    for quantity in (x for x in (*MOMENT_NAMES, "shot_variance") if x in row):
        expected = getattr(case, quantity)
        yield check_equal(case_label, f"exported {quantity}", parse_exact_number(row[quantity]), expected)
        is_close = abs(float(row[f"{quantity}_decimal"]) / complex(expected).real - 1) < 1e-14
        yield check_condition(is_close, f"for {case_label}, the decimal of the {quantity} is wrong")


def check_exports(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Read the JSON of a result and of a table back, and evaluate a formula as plain SymPy."""
    request = build_case_request(SUBSPACE_CASES[0])
    yield from _check_exported_row(
        f"JSON of {format_request(request)}",
        json.loads(implementation.moments(**request).render("json")),
        SUBSPACE_CASES[0],
    )
    for rule in (DUAL_RAIL, UNBUNCHED):
        rows = json.loads(table(photons="5..7", observable="n0", postselect=rule.text).render("json"))
        for n, row in zip(range(5, 8), rows, strict=True):
            case_label = f"JSON of a table; photons 5..7; observable n0; postselect {rule.text}"
            yield from _check_exported_row(case_label, row, ReferenceCase(make_single_photons(n), 2 * n, N0, rule))
    for formula_case in (SHORT_FORM_CASES[0], SUM_CASES[0]):
        point, case = formula_case.points[0]
        actual = implementation.moments(**formula_case.request).variance.expression.subs(point).doit()
        yield check_equal(
            f"plain SymPy for {format_request(formula_case.request)}; at {format_request(point)}",
            "variance",
            actual,
            case.variance,
        )


CLAIMS = [
    make_code_check(
        "Tables and exported values",
        "The exact text in the JSON of a result and of a table is true, and its decimal is right to 14 digits."
        " So is the value of a formula in plain SymPy.",
        check_exports,
    ),
]
