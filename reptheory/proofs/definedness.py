"""Proof obligations under which a formula is defined, the signs of its factors, and the conventions it uses."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Literal

from flint import fmpq

from reptheory.exact.domains import Scalar, Surd
from reptheory.exact.hypergeometric_sums import (
    Binomial,
    ExactValue,
    Factorial,
    FiniteSum,
    GroupedSum,
    HypergeometricAtom,
    HypergeometricSum,
    SymbolicPower,
    get_atom_symbols,
    get_terms,
    substitute_symbols,
)
from reptheory.exact.rational_functions import RationalFunction, get_polynomial_terms, make_symbol
from reptheory.proofs.certificates import format_sympy_syntax
from reptheory.proofs.gamma_sums import sort_atom_powers
from reptheory.proofs.identities import make_unused_name
from reptheory.proofs.point_evaluation import substitute_surd_with_budget
from reptheory.proofs.polynomial_signs import ANY_SIGN, SignSet
from reptheory.proofs.regions import Region
from reptheory.proofs.step_budget import StepBudget, UndecidedError

_POSITIVE, _NON_NEGATIVE = frozenset({1}), frozenset({0, 1})
_VIOLATION_SEARCH_STEPS = 20_000
type ObligationKind = Literal["divisor", "factorial", "integer", "non-negative"]


@dataclass(frozen=True)
class ProofObligation:
    """A condition on `value` that must hold on `region` for a formula to be defined there."""

    kind: ObligationKind
    """The condition: "divisor" (nonzero), "factorial" (no negative integer), "integer", "non-negative"."""
    value: Scalar
    region: Region
    failure_message: str = ""
    """The description of a violation, if the default for `kind` is not specific enough."""

    def __str__(self) -> str:
        if self.failure_message or self.kind in ("integer", "non-negative"):
            return (
                self.failure_message
                or f"{format_sympy_syntax(self.value)} is not {'an integer' if self.kind == 'integer' else self.kind}"
            )
        return (
            f"the divisor {format_sympy_syntax(self.value)} is 0"
            if self.kind == "divisor"
            else f"({format_sympy_syntax(self.value)})! has no value"
        )


@dataclass(frozen=True)
class UnprovedObligation:
    """An obligation that was not proved, with the smallest point found at which it fails, if any."""

    obligation: ProofObligation
    point: dict[str, int | fmpq] | None

    def __str__(self) -> str:
        if self.point is None:
            return f"it was not ruled out that {self.obligation} somewhere"
        return f"{self.obligation} at {format_point(self.point)}" if self.point else str(self.obligation)


def format_point(point: dict[str, int | fmpq]) -> str:
    """Return `point` as text, such as "m = 2, n = 0"."""
    return ", ".join(f"{name} = {value}" for name, value in point.items())


def first_gap(obligations: Iterable[ProofObligation]) -> UnprovedObligation | None:
    """Find where a formula is, or may be, undefined.

    Parameters
    ----------
    obligations : iterable of ProofObligation
        The conditions to prove, such as those of `iter_obligations`.

    Returns
    -------
    UnprovedObligation or None
        None if every obligation is proved. Otherwise the first that fails at some point, or, if no such
        point is found, the first that is undecided.
    """
    first_undecided = None
    for obligation in obligations:
        if not is_obligation_proved(obligation):
            if (point := _find_violation(obligation)) is not None:
                return UnprovedObligation(obligation, point)
            first_undecided = first_undecided or UnprovedObligation(obligation, None)
    return first_undecided


def is_obligation_proved(obligation: ProofObligation) -> bool:
    """Return whether `obligation` is proved on its whole region."""
    value, region = Surd.from_value(obligation.value), obligation.region
    if obligation.kind != "divisor":
        if not isinstance(argument := value.root_free_value, fmpq | RationalFunction):
            return False
        function = RationalFunction.from_value(argument)
        if obligation.kind == "integer":
            return is_integer_polynomial(function, region) or _is_region_empty(region)
        return (
            _is_factorial_defined(function, region)
            if obligation.kind == "factorial"
            else region.is_non_negative(function)
        )
    if len(value.coefficients) <= 1:
        return _is_value_nonzero(next(iter(value.coefficients), 0), region)
    if all(isinstance(c, fmpq) for c in value.coefficients):
        return True
    return 0 not in reduce(
        _add_sign_sets, [infer_signs_from_factors(c, region) for d, c in value if d > 0], frozenset({0})
    )


def iter_obligations(value: Scalar, region: Region) -> Iterator[ProofObligation]:
    """Yield the conditions under which `value`, as it is written, is defined on `region`."""
    for factor, exponent, factor_region in _iter_factors(value, region):
        match factor:
            case RationalFunction() if not factor.denominator.is_one():
                yield ProofObligation("divisor", RationalFunction(factor.denominator), factor_region)
            case Factorial(argument):
                if exponent > 0:
                    yield ProofObligation("factorial", argument, factor_region)
            case SymbolicPower(base, base_exponent) if base.constant in (None, 0):
                yield ProofObligation(
                    "divisor", base, factor_region if exponent < 0 else factor_region.restrict(0, ">", base_exponent)
                )
            case Binomial() | FiniteSum() | GroupedSum() if exponent < 0:
                yield ProofObligation("divisor", HypergeometricSum.from_atom(factor), factor_region)


def is_defined_on_region(value: Scalar, region: Region) -> bool:
    """Return whether every obligation of `value` is proved on `region`."""
    return all(map(is_obligation_proved, iter_obligations(value, region)))


def list_conventions(value: Scalar, region: Region) -> list[str]:
    """Return the conventions, such as 0^0 = 1, that `value` may rely on somewhere in `region`."""
    conventions = set()
    for factor, exponent, factor_region in _iter_factors(value, region):
        match factor:
            case Binomial(upper_index, integer_argument):
                if is_integer_polynomial(upper_index, factor_region) and not factor_region.is_non_negative(upper_index):
                    conventions.add("C(a, j) = a (a-1) ... (a-j+1) / j! for a negative a too, so C(-1, 0) = 1")
                if not factor_region.is_non_negative(integer_argument):
                    conventions.add("C(a, j) = 0 for j < 0")
            case Factorial(argument) if exponent < 0 and not _is_factorial_defined(argument, factor_region):
                conventions.add("1/j! = 0 for a negative integer j")
            case SymbolicPower(base, integer_argument) if not factor_region.is_nonzero(
                base
            ) and not factor_region.is_nonzero(integer_argument):
                conventions.add("0^0 = 1")
            case FiniteSum(_, _, lower, upper):
                if not factor_region.is_non_negative(upper - lower):
                    conventions.add("a sum whose upper limit is below its lower limit is 0")
                if not (is_integer_polynomial(lower, factor_region) and is_integer_polynomial(upper, factor_region)):
                    conventions.add("a sum runs over the integers between its limits")
    return sorted(conventions)


def infer_signs_from_factors(value: ExactValue, region: Region) -> SignSet:
    """Return a superset of the signs of `value` where it is defined on `region`, from the signs of its factors."""
    total_signs = frozenset({0})
    for monomial, c in get_terms(value).items():
        signs = region.compute_signs(c)
        for atom, exponent in monomial:
            factor_signs = {sign ** abs(exponent) for sign in _infer_atom_signs(atom, exponent, region)}
            signs = frozenset(x * y for x in signs for y in factor_signs)
        total_signs = _add_sign_sets(total_signs, signs)
    return total_signs


def extract_summand(atom: FiniteSum, region: Region) -> tuple[ExactValue, str, Region]:
    """Return the summand of `atom`, its index (renamed if the name is in use), and `region` with that index."""
    index = make_unused_name(atom.index, region.symbols | get_atom_symbols(atom))
    summand = (
        atom.summand if index == atom.index else substitute_symbols(atom.summand, {atom.index: make_symbol(index)})
    )
    return summand, index, region.add_index(index, atom.first, atom.last)


def _iter_factors(value: Scalar, region: Region) -> Iterator[tuple[HypergeometricAtom | RationalFunction, int, Region]]:
    """Yield each coefficient and atom at any depth, with its exponent and the region on which it is evaluated."""
    for coefficient in Surd.from_value(value).coefficients:
        for monomial, c in get_terms(coefficient).items():
            yield c, 1, region
            for atom, exponent in sort_atom_powers(monomial):
                if isinstance(atom, FiniteSum):
                    summand, _, summand_region = extract_summand(atom, region)
                    yield from _iter_factors(summand, summand_region)
                elif isinstance(atom, GroupedSum):
                    yield from _iter_factors(atom.inner, region)
                for argument in (atom.first, atom.last) if isinstance(atom, FiniteSum) else vars(atom).values():
                    if isinstance(argument, RationalFunction):
                        yield argument, 1, region
                yield atom, exponent, region


def _add_sign_sets(left: SignSet, right: SignSet) -> SignSet:
    """Return the possible signs of a sum whose two terms have the signs `left` and `right`."""
    if any(x * y < 0 for x in left for y in right):
        return ANY_SIGN
    return frozenset(x or y for x in left for y in right)


def _infer_atom_signs(atom: HypergeometricAtom, exponent: int, region: Region) -> SignSet:
    """Return a superset of the signs of `atom` on `region`, or of its reciprocal if `exponent` < 0."""
    match atom:
        case Factorial(argument) if region.compute_signs(argument + 1) <= _POSITIVE:
            return _POSITIVE
        case Factorial(argument) if is_integer_polynomial(argument, region):
            return _POSITIVE if exponent > 0 else _NON_NEGATIVE
        case Binomial(upper_index, integer_argument) if is_integer_polynomial(integer_argument, region):
            positive_index_region = region.restrict(integer_argument, ">", 0)
            if positive_index_region.compute_signs(upper_index - integer_argument + 1) <= _POSITIVE:
                return _POSITIVE if region.is_non_negative(integer_argument) else _NON_NEGATIVE
            if is_integer_polynomial(upper_index, region) and positive_index_region.is_non_negative(upper_index):
                return _NON_NEGATIVE
        case SymbolicPower(base, integer_argument) if region.is_non_negative(base):
            return _POSITIVE if region.is_nonzero(base) else _NON_NEGATIVE
        case GroupedSum(contents):
            return infer_signs_from_factors(contents, region)
        case FiniteSum(_, _, lower, upper):
            summand, _, summand_region = extract_summand(atom, region)
            signs = infer_signs_from_factors(summand, summand_region)
            has_terms = is_integer_polynomial(lower, region) and region.is_non_negative(upper - lower)
            return _add_sign_sets(signs, signs) | (frozenset() if has_terms else {0})
    return ANY_SIGN


def _is_value_nonzero(value: ExactValue, region: Region) -> bool:
    """Return whether `value` is proved nonzero wherever it is defined on `region`."""
    terms = get_terms(value)
    if len(terms) != 1:
        return 0 not in infer_signs_from_factors(value, region) or _is_region_empty(region)
    [(monomial, c)] = terms.items()
    return (region.is_nonzero(c) and all(_is_atom_nonzero(*factor, region) for factor in monomial)) or _is_region_empty(
        region
    )


def _is_atom_nonzero(atom: HypergeometricAtom, exponent: int, region: Region) -> bool:
    """Return whether atom^exponent is proved nonzero wherever it is defined on `region`."""
    match atom:
        case Factorial(argument):
            return exponent > 0 or _is_factorial_defined(argument, region)
        case SymbolicPower(base, integer_argument):
            return region.restrict(integer_argument, "!=", 0).is_nonzero(base)
        case Binomial(upper_index, integer_argument) if _is_never_integer(upper_index, region) or region.compute_signs(
            upper_index
        ) <= {-1}:
            return is_integer_polynomial(integer_argument, region) and region.is_non_negative(integer_argument)
    return exponent < 0 or 0 not in _infer_atom_signs(atom, exponent, region)


def _is_factorial_defined(argument: RationalFunction, region: Region) -> bool:
    """Return whether `argument` is proved never to be a negative integer on `region`."""
    return _is_never_integer(argument, region) or region.compute_signs(argument + 1) <= _POSITIVE


def is_integer_polynomial(function: RationalFunction, region: Region) -> bool:
    """Return whether `function` is a polynomial with integer coefficients in the integer symbols of `region`."""
    coefficients = function.numerator.coeffs()
    return (
        function.symbols <= region.integer_symbols
        and function.denominator.is_one()
        and all(c.q == 1 for c in coefficients)
    )


def _is_never_integer(function: RationalFunction, region: Region) -> bool:
    """Return whether `function` is an integer polynomial plus a constant that is not an integer."""
    constant = next(
        (c for exponents, c in get_polynomial_terms(function.numerator).items() if not any(exponents)), fmpq(0)
    )
    return constant.q != 1 and is_integer_polynomial(function - constant, region)


def _is_region_empty(region: Region) -> bool:
    return not region.compute_signs(1)


def _find_violation(obligation: ProofObligation) -> dict[str, int | fmpq] | None:
    """Return the smallest point found at which `obligation` fails, or None."""
    value, budget = Surd.from_value(obligation.value), StepBudget(_VIOLATION_SEARCH_STEPS)
    try:
        for point in obligation.region.iter_points(value.symbols):
            budget.charge(20)
            try:
                value_at_point = substitute_surd_with_budget(value, point, budget)
            except ZeroDivisionError:
                continue
            if (x := value_at_point.rational_value) is not None:
                is_violated = {
                    "divisor": x == 0,
                    "factorial": x < 0 and x.q == 1,
                    "integer": x.q != 1,
                    "non-negative": x < 0,
                }
                if is_violated[obligation.kind]:
                    return point
    except UndecidedError:
        pass
    return None
