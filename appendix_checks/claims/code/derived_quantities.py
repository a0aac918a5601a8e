"""Code checks: covariances, shot noise, anticoncentration and the other quantities derived from the moments."""

import math
from collections.abc import Iterator

import sympy

from appendix_checks.claims.code.comparison import (
    FormulaCase,
    build_case_request,
    format_request,
    make_attribute_check,
    make_code_check,
    mutate_argument,
)
from appendix_checks.claims.code.numeric_moments import (
    BUNCHED_STATE,
    CONDITION_CASES,
    DUAL_RAIL_Z,
    N0,
    N1,
    OBSERVABLE_CASES,
    SUBSPACE_CASES,
    SUPERPOSITION_STATE,
    Y0,
    Z0,
)
from appendix_checks.claims.code.symbolic_formulas import build_symbolic_case
from appendix_checks.implementation import Implementation
from appendix_checks.outcomes import CheckOutcome, check_condition
from appendix_checks.reference.enumeration import IDENTITY_OBSERVABLE, ReferenceCase, compute_component_norms
from appendix_checks.reference.fock_space import (
    DUAL_RAIL,
    UNBUNCHED,
    ReferenceOperator,
    ReferenceRule,
    iter_patterns,
    make_hopping,
    make_single_photons,
)
from reptheory.engines.higher_moments.acceptance_kurtosis import compute_second_component_kurtosis
from reptheory.exact.surd import Surd, sum_by_key
from reptheory.exact.sympy_conversion import to_plain_sympy

NUMERIC_CASES = [OBSERVABLE_CASES[1], OBSERVABLE_CASES[4], CONDITION_CASES[7], SUBSPACE_CASES[0], SUBSPACE_CASES[4]]
FORMULA_CASES = [
    *map(FormulaCase.from_reference_case, NUMERIC_CASES),
    build_symbolic_case(N0**2),
    build_symbolic_case(N0, DUAL_RAIL),
]
ANTICONCENTRATION_CASES: list[ReferenceCase | FormulaCase] = [
    ReferenceCase(BUNCHED_STATE, 7, IDENTITY_OBSERVABLE),
    ReferenceCase(SUPERPOSITION_STATE, 4, IDENTITY_OBSERVABLE),
    ReferenceCase(make_single_photons(2), 41, IDENTITY_OBSERVABLE),
    FormulaCase(
        {"photons": "n", "modes": "m", "observable": 1},
        [
            ({"n": n, "m": m}, ReferenceCase(make_single_photons(n), m, IDENTITY_OBSERVABLE))
            for n, m in [(2, 2), (5, 7)]
        ],
    ),
]
SPECTRAL_RANGE_CASES = [
    (ReferenceCase(make_single_photons(10), 20, Z0, DUAL_RAIL), -1, 1),
    (ReferenceCase(make_single_photons(6), 43, 3 * N0 + 1, UNBUNCHED), 1, 4),
    (ReferenceCase(make_single_photons(2), 4, N0, DUAL_RAIL), 0, 1),
    (OBSERVABLE_CASES[0], 0, 5),
    (DUAL_RAIL_Z, -1, 1),
]
"""Problems with the smallest and the largest eigenvalue of the observable on the accepted outcomes."""
_BLOCK_SIZES = {UNBUNCHED.text: 1, DUAL_RAIL.text: 2}


def check_covariances(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Compare the covariance with a second observable."""
    other = N0 * N1 + make_hopping(0, 1) + N0
    for formula_case in FORMULA_CASES:
        actual = implementation.moments(**formula_case.request).covariance(other.text)
        labelled_case = FormulaCase({**formula_case.request, "with": other.text}, formula_case.points)
        yield from labelled_case.check_formula(
            "covariance", actual, lambda case: case.compute_covariance(case.observable, other)
        )


def _compute_generator_variance(case: ReferenceCase, generator: ReferenceOperator) -> Surd:
    """Return Eq. (5) for one `generator`: the sum over a basis, divided among the m^2 - 1 traceless directions."""
    m = case.modes
    entries = sum_by_key(((s, t), c) for t in iter_patterns(m, 1) for s, c in generator.apply(t))
    trace = Surd.sum(c for (s, t), c in entries.items() if s == t)
    norm = Surd.sum(c.conjugate() * c for c in entries.values())
    return case.gradient_variance * m**2 * (norm - trace * trace / m) / (m**2 - 1)


def check_generator_variances(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Compare Eq. (5) for one generator."""
    generator = 3 * N0 + Y0 + 2 * make_hopping(0, 1)
    for formula_case in FORMULA_CASES[:-1]:
        actual = implementation.moments(**formula_case.request).gradient_variance_for(generator.text)
        labelled_case = FormulaCase({**formula_case.request, "generator": generator.text}, formula_case.points)
        yield from labelled_case.check_formula(
            "gradient variance", actual, lambda case: _compute_generator_variance(case, generator)
        )


def _compute_holder_range(
    case: ReferenceCase, block_size: int, first_order_variance: sympy.Expr, e: sympy.Expr, max_deviation: sympy.Expr
) -> tuple[sympy.Expr, sympy.Expr]:
    """Return the extreme x with |x - sqrt(V1)| <= sqrt(M x) |v|_4 + M |r|_2, where v is component 2 of s/Es - 1."""
    m, n = case.modes, case.state.photons
    profiles = case.state_profile, case.compute_observable_profile(IDENTITY_OBSERVABLE, IDENTITY_OBSERVABLE)
    state_norm, projector_norm = (compute_component_norms(profile, m)[2] for profile in profiles)
    dimension = math.comb(m + 1, 2) ** 2 - m**2
    v_variance = to_plain_sympy(state_norm * projector_norm / dimension / (case.acceptance * case.acceptance))
    kurtosis = to_plain_sympy(compute_second_component_kurtosis(photons=n, modes=m, block_size=block_size))
    slope = sympy.sqrt(max_deviation * v_variance.evalf(50) * sympy.sqrt(kurtosis.evalf(50)))
    offset = max_deviation * sympy.sqrt(e - v_variance)
    centre = sympy.sqrt(first_order_variance)
    return (
        (sympy.sqrt(slope**2 / 4 + max(centre - offset, 0)) - slope / 2) ** 2,
        (sympy.sqrt(slope**2 / 4 + centre + offset) + slope / 2) ** 2,
    )


def check_ratio_bounds(implementation: Implementation) -> Iterator[CheckOutcome]:
    """Recompute the bounds on f/s. Then test them with one photon, where f/s is uniform on [0, 1]."""
    for case, a, b in SPECTRAL_RANGE_CASES:
        bounds = implementation.moments(**build_case_request(case)).renormalised
        case_label = format_request(build_case_request(case))
        relative_acceptance_variance = case.compute_covariance(IDENTITY_OBSERVABLE, IDENTITY_OBSERVABLE) / (
            case.acceptance * case.acceptance
        )
        centre, first_order_variance, e = (
            to_plain_sympy(x).evalf(50)
            for x in (case.mean / case.acceptance, case.first_order_variance, relative_acceptance_variance)
        )
        max_deviation = max(b - centre, centre - a)
        max_standard_deviation = min(sympy.sqrt(first_order_variance) + max_deviation * sympy.sqrt(e), max_deviation)
        min_standard_deviation = max(sympy.sqrt(first_order_variance) - max_deviation * sympy.sqrt(e), 0)
        block_size = _BLOCK_SIZES.get(case.rule.text)
        if block_size and case.state.photons >= 5:
            holder_min, holder_max = _compute_holder_range(case, block_size, first_order_variance, e, max_deviation)
            min_standard_deviation = max(min_standard_deviation, holder_min)
            max_standard_deviation = min(max_standard_deviation, holder_max)
        # The mean is Ef/Es if permutations map each accepted outcome to every other.
        bias = 0 if block_size else sympy.sqrt(e)
        min_variance = max(1 - bias**2, 0) * min_standard_deviation**2
        lower = [min_variance, max(centre - max_standard_deviation * bias, a), 2 * min_variance / case.modes]
        upper = [
            min(max_standard_deviation**2, sympy.Rational((b - a) ** 2, 4)),
            min(centre + max_standard_deviation * bias, b),
        ]
        if bounds is None:
            yield check_condition(False, f"for {case_label}, there are no bounds")
            return
        actual = [
            bounds.variance.low,
            bounds.mean.low,
            bounds.least_gradient_variance or 0,
            -bounds.variance.high,
            -bounds.mean.high,
        ]
        for bound, expected in zip(actual, [*lower, *(-x for x in upper)], strict=True):
            is_rounded_down = -1e-40 <= expected - bound <= abs(expected) * 2e-5 + 1e-40
            yield check_condition(
                is_rounded_down,
                f"for {case_label}, a bound is {float(abs(bound))} in place of {float(abs(expected))}",
                case_label,
            )
    for modes in (3, 7, 43):
        request = build_case_request(ReferenceCase(make_single_photons(1), modes, N0, ReferenceRule("[0,1]==1")))
        bounds, case_label = implementation.moments(**request).renormalised, format_request(request)
        is_enclosed = (
            bounds is not None and bounds.mean.holds(sympy.S.Half) and bounds.variance.holds(sympy.Rational(1, 12))
        )
        yield check_condition(
            is_enclosed, f"for {case_label}, the bounds miss the mean 1/2 or the variance 1/12", case_label
        )


CLAIMS = [
    make_code_check("Covariances", "The covariance of two costs equals the reference value.", check_covariances),
    make_code_check(
        "The variance for one generator",
        "Eq. (5) for one generator $G$ equals the reference value.",
        check_generator_variances,
        assumed_results="Schur's lemma, by which it is a multiple of the squared norm of the traceless part of $G$.",
    ),
    make_code_check(
        "The shot variance",
        "The mean variance of one shot equals the reference value.",
        make_attribute_check(FORMULA_CASES, ["shot_variance"]),
    ),
    make_code_check(
        "Anticoncentration",
        r"$P_2 = D \sum_s \mathrm{E}\, p(s)^2$, with the sum taken outcome by outcome.",
        make_attribute_check(ANTICONCENTRATION_CASES, ["anticoncentration"]),
        mutants=[mutate_argument("there is one more mode", "modes", lambda text: str(int(text) + 1))],
    ),
    make_code_check(
        "The first-order and relative variances",
        r"They are the variances of $O - \mathrm{E} f / \mathrm{E} s$ and $O$, over $(\mathrm{E} s)^2$.",
        make_attribute_check(FORMULA_CASES, ["first_order_variance", "relative_variance"]),
    ),
    make_code_check(
        "The bounds on f/s",
        "The bounds on the renormalised cost are those of Minkowski's and Holder's inequalities, rounded outward to six"
        " digits.",
        check_ratio_bounds,
        method="They are computed to 50 digits from the reference moments and the observable's exact range. In the"
        " last three cases $f/s$ is uniform on $[0,1]$, and they must contain its mean and variance.",
        assumed_results="The library's kurtosis of component 2 of the acceptance probability.",
    ),
]
