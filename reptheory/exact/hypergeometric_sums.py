"""Hypergeometric sums: formulas with binomials, factorials, powers and finite sums whose arguments are symbolic.

A value keeps the form in which it was built, so substituting integers for its symbols gives the same
result as evaluating the same formula on numbers. No identity between factorials is applied here;
`gamma_normal_form` does that, and states where it is valid.

Conventions: C(a, j) = a (a-1) ... (a-j+1) / j! for any a, and is 0 for j < 0. The factorial of a negative
integer is undefined, and its reciprocal is 0. An empty sum is 0.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol, Self

import sympy
from flint import fmpq, fmpz

from reptheory.exact.expression_printing import RoundTripPrinter
from reptheory.exact.polynomial_conversion import (
    SympySubstitutions,
    build_factor_list,
    convert_polynomial,
    convert_value,
)
from reptheory.exact.rational_functions import RationalFunction, RationalNumber

type Argument = RationalNumber | RationalFunction
"""A size or an index: a rational number, or a rational function of symbols."""
type SymbolValues = Mapping[str, Argument]


class Addable(Protocol):
    """A type that supports `+`, as `sum_pairwise` requires."""

    def __add__(self, other: Self, /) -> Self: ...


@dataclass(frozen=True)
class Binomial:
    """The unevaluated binomial coefficient C(upper, lower)."""

    upper: RationalFunction
    lower: RationalFunction


@dataclass(frozen=True)
class Factorial:
    """The unevaluated factorial argument!, which is Gamma(argument + 1)."""

    argument: RationalFunction


@dataclass(frozen=True)
class SymbolicPower:
    """The unevaluated power base^exponent, whose exponent is not an integer constant."""

    base: RationalFunction
    exponent: RationalFunction


@dataclass(frozen=True)
class FiniteSum:
    """The sum of `summand` over the integers `index` from `first` to `last`, which may be a fraction such as n/2."""

    summand: Coefficient
    index: str
    first: RationalFunction
    last: RationalFunction


@dataclass(frozen=True)
class GroupedSum:
    """A sum of several terms that is treated as one unexpanded factor, as in a denominator."""

    inner: HypergeometricSum


HypergeometricAtom = Binomial | Factorial | SymbolicPower | FiniteSum | GroupedSum
type AtomMonomial = frozenset[tuple[HypergeometricAtom, int]]
"""A product of atoms, as pairs of an atom and its nonzero exponent."""


class HypergeometricSum:
    """A sum of rational functions times products of atoms. `==` compares structure, not mathematical value.

    An operation whose result has no atoms returns a rational function or a rational number.

    Examples
    --------
    >>> from reptheory.exact.rational_functions import make_symbol
    >>> n = make_symbol("n")
    >>> catalan = binomial(2*n, n) / (n + 1)
    >>> catalan.substitute({"n": 5}), catalan / binomial(2*n, n)
    (42, 1/(n + 1))
    """

    __slots__ = ("terms",)

    def __init__(self, terms: Mapping[AtomMonomial, RationalFunction]) -> None:
        self.terms = terms

    @staticmethod
    def from_atom(atom: HypergeometricAtom, exponent: int = 1) -> HypergeometricSum:
        """Return atom^exponent."""
        return HypergeometricSum({frozenset({(atom, exponent)}): RationalFunction.from_value(1)})

    def __add__(self, other: ExactValue) -> Coefficient:
        return sum_exact([self, other]) if isinstance(other, EXACT_TYPES) else NotImplemented

    def __mul__(self, other: ExactValue) -> Coefficient:
        if not isinstance(other, EXACT_TYPES):
            return NotImplemented
        return collect_terms(
            (_multiply_monomials(x, y), c * d) for x, c in self.terms.items() for y, d in get_terms(other).items()
        )

    def __pow__(self, exponent: int) -> Coefficient:
        if exponent == 0:
            return fmpq(1)
        if len(self.terms) > 1:
            return self if exponent == 1 else HypergeometricSum.from_atom(GroupedSum(self), exponent)
        [(monomial, c)] = self.terms.items()
        return HypergeometricSum(
            {frozenset((atom, atom_exponent * exponent) for atom, atom_exponent in monomial): c**exponent}
        )

    def __truediv__(self, other: ExactValue) -> Coefficient:
        return self * to_coefficient(other) ** -1 if isinstance(other, EXACT_TYPES) else NotImplemented

    def __rtruediv__(self, other: Argument) -> Coefficient:
        return self**-1 * other

    def __neg__(self) -> Coefficient:
        return self * -1

    def __sub__(self, other: ExactValue) -> Coefficient:
        return self + -other

    def __rsub__(self, other: Argument) -> Coefficient:
        return -self + other

    __radd__ = __add__
    __rmul__ = __mul__

    def __eq__(self, other: object) -> bool:
        return self.terms == other.terms if isinstance(other, HypergeometricSum) else NotImplemented

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    @property
    def atoms(self) -> set[HypergeometricAtom]:
        """The atoms of all terms, excluding those nested in other atoms."""
        return {atom for monomial in self.terms for atom, _ in monomial}

    @property
    def symbols(self) -> frozenset[str]:
        """The names of the free symbols, which excludes summation indices."""
        return frozenset().union(*(c.symbols for c in self.terms.values()), *map(get_atom_symbols, self.atoms))

    def substitute(self, values: SymbolValues) -> Coefficient:
        """Replace symbols by `values` and evaluate numeric atoms. Raise ZeroDivisionError at a pole."""
        factor_cache: dict[tuple[HypergeometricAtom, int], Coefficient] = {}
        terms = []
        for monomial, c in self.terms.items():
            term = substitute_symbols(c, values)
            for factor in monomial:
                if factor not in factor_cache:
                    factor_cache[factor] = _substitute_atom(*factor, values)
                term = term * factor_cache[factor]
            terms.append(term)
        return sum_exact(terms)

    def to_expression(self, substitutions: SympySubstitutions) -> sympy.Expr:
        """Return the sum as a plain SymPy expression, with `substitutions` applied."""
        substitutions = {name: sympy.Symbol(name) for name in self.symbols} | dict(substitutions)
        terms = (
            sympy.Mul(
                *build_factor_list(c.numerator, c.denominator, substitutions),
                *(_convert_atom(atom, substitutions) ** exponent for atom, exponent in monomial),
            )
            for monomial, c in self.terms.items()
        )
        return sympy.Add(*terms)

    def __repr__(self) -> str:
        return RoundTripPrinter().doprint(self.to_expression({}))


Coefficient = fmpq | RationalFunction | HypergeometricSum
ExactValue = int | fmpz | Coefficient
EXACT_TYPES = (int, fmpz, fmpq, RationalFunction, HypergeometricSum)


def to_coefficient(value: ExactValue) -> Coefficient:
    """Return an integer as an fmpq, so that division is exact, and any other value unchanged."""
    return fmpq(value) if isinstance(value, int | fmpz) else value


def to_rational_function(value: ExactValue) -> RationalFunction:
    """Return `value` as a RationalFunction. Raise TypeError if it contains an atom."""
    if isinstance(value, HypergeometricSum):
        raise TypeError(f"{value} is not rational in its symbols")
    return RationalFunction.from_value(value)


def get_terms(value: ExactValue) -> Mapping[AtomMonomial, RationalFunction]:
    """Return the coefficient of each product of atoms in `value`, which may be of any domain."""
    if isinstance(value, HypergeometricSum):
        return value.terms
    return {frozenset(): RationalFunction.from_value(value)} if value != 0 else {}


def collect_terms(terms: Iterable[tuple[AtomMonomial, RationalFunction]]) -> Coefficient:
    """Return the sum of the (monomial, coefficient) pairs `terms`, in the smallest domain that contains it."""
    groups: dict[AtomMonomial, list[RationalFunction]] = defaultdict(list)
    for monomial, c in terms:
        groups[monomial].append(c)
    sums = {monomial: c for monomial, coefficients in groups.items() if (c := sum_pairwise(coefficients))}
    return HypergeometricSum(sums) if any(sums) else _to_smallest_domain(sums.get(frozenset(), fmpq(0)))


def sum_pairwise[A: Addable](values: list[A]) -> A:
    """Return the sum of the nonempty list `values`. Pairwise addition takes nearly linear time for large fractions."""
    while len(values) > 1:
        values = [values[i] + values[i + 1] if i + 1 < len(values) else values[i] for i in range(0, len(values), 2)]
    return values[0]


def sum_exact(values: Iterable[ExactValue]) -> Coefficient:
    """Return the sum of `values`, which may be of any domains."""
    values = list(values)
    if HypergeometricSum in map(type, values):
        return collect_terms(term for value in values for term in get_terms(value).items())
    return to_coefficient(sum_pairwise(values or [0]))  # type: ignore[misc]  # the union is closed under +


def get_free_symbols(value: ExactValue) -> frozenset[str]:
    """Return the names of the free symbols of `value`, which may be of any domain."""
    return value.symbols if isinstance(value, RationalFunction | HypergeometricSum) else frozenset()


def substitute_symbols(value: ExactValue, values: SymbolValues) -> Coefficient:
    """Replace symbols by `values` in a `value` of any domain. A result without symbols is an fmpq."""
    return _to_smallest_domain(
        value.substitute(values) if isinstance(value, RationalFunction | HypergeometricSum) else value
    )


def try_get_int(value: ExactValue) -> int | None:
    """Return `value` as an int if it is an integer, and otherwise None."""
    if isinstance(value, int):
        return value
    number = _to_smallest_domain(value)
    return int(number.p) if isinstance(number, fmpq) and number.q == 1 else None


@lru_cache(maxsize=1 << 14, typed=True)
def binomial(upper: Argument, lower: Argument) -> Coefficient:
    """Return C(upper, lower) = upper (upper - 1) ... (upper - lower + 1) / lower!, which is 0 if `lower` < 0.

    Examples
    --------
    >>> from reptheory.exact.rational_functions import make_symbol
    >>> binomial(5, 2), binomial(-2, 3), binomial(make_symbol("m"), 2)
    (10, -4, m*(m - 1)/2)
    """
    integer_lower, integer_upper = try_get_int(lower), try_get_int(upper)
    if integer_lower is None:
        return HypergeometricSum.from_atom(
            Binomial(RationalFunction.from_value(upper), RationalFunction.from_value(lower))
        )
    if integer_lower <= 0:
        return fmpq(int(integer_lower == 0))
    if integer_upper is None:
        return _to_smallest_domain(
            rising_factorial(upper - integer_lower + 1, integer_lower) / math.factorial(integer_lower)
        )
    return (
        fmpq(fmpz.bin_uiui(integer_upper, integer_lower))
        if integer_upper >= 0
        else (-1) ** integer_lower * binomial(integer_lower - integer_upper - 1, integer_lower)
    )


def rising_factorial(start: Argument, count: int) -> RationalFunction:
    """Return Gamma(start + count) / Gamma(start), for an integer `count` of either sign."""
    if count < 0:
        return 1 / rising_factorial(start + count, -count)
    if count <= 1:
        return RationalFunction.from_value(start if count else 1)
    return rising_factorial(start, count // 2) * rising_factorial(start + count // 2, count - count // 2)


def factorial(argument: Argument, exponent: int = 1) -> Coefficient:
    """Return argument!^exponent. The factorial of a negative integer is undefined, and its reciprocal is 0."""
    integer_argument = try_get_int(argument)
    if integer_argument is None:
        return HypergeometricSum.from_atom(Factorial(RationalFunction.from_value(argument)), exponent)
    return fmpq(fmpz(1).rising(integer_argument)) ** exponent if integer_argument >= 0 else fmpq(0) ** -exponent


def power(base: Argument, exponent: Argument) -> Coefficient:
    """Return base^exponent, unevaluated unless `exponent` is an integer or `base` is 1."""
    integer_exponent = try_get_int(exponent)
    if integer_exponent is not None or base == 1:
        return to_coefficient(base) ** (integer_exponent or 0)
    return HypergeometricSum.from_atom(
        SymbolicPower(RationalFunction.from_value(base), RationalFunction.from_value(exponent))
    )


def build_finite_sum(
    summand: Callable[[Argument], ExactValue], index: RationalFunction, first: Argument, last: Argument
) -> Coefficient:
    """Return the sum of `summand`: evaluated if both limits are numbers, and otherwise as a `FiniteSum` atom.

    Parameters
    ----------
    summand : callable
        Maps the index, an int or a symbol, to the term.
    index : RationalFunction
        The symbol that is the index of an unevaluated sum.
    first, last : Argument
        The inclusive limits, which need not be integers.
    """
    start, end = _to_smallest_domain(first), _to_smallest_domain(last)
    if isinstance(start, fmpq) and isinstance(end, fmpq):
        return sum_exact(map(summand, range(int(start.ceil()), int(end.floor()) + 1)))
    [name], term = index.symbols, to_coefficient(summand(index))
    if term == 0:
        return fmpq(0)
    return HypergeometricSum.from_atom(
        FiniteSum(term, name, RationalFunction.from_value(first), RationalFunction.from_value(last))
    )


def get_atom_symbols(atom: HypergeometricAtom) -> frozenset[str]:
    """Return the names of the free symbols of `atom`, which excludes a summation index."""
    if isinstance(atom, FiniteSum):
        return get_free_symbols(atom.summand) - {atom.index} | atom.first.symbols | atom.last.symbols
    return frozenset().union(*(argument.symbols for argument in vars(atom).values()))


def find_discrete_symbols(value: ExactValue, *, include_factorials: bool = False) -> frozenset[str]:
    """Return the free symbols in a summation limit, an exponent, a lower index or, optionally, a factorial."""
    names: frozenset[str] = frozenset()
    for atom in value.atoms if isinstance(value, HypergeometricSum) else ():
        match atom:
            case Binomial(lower=argument) | SymbolicPower(exponent=argument):
                names |= argument.symbols
            case Factorial(argument) if include_factorials:
                names |= argument.symbols
            case GroupedSum(inner):
                names |= find_discrete_symbols(inner, include_factorials=include_factorials)
            case FiniteSum(summand, index, first, last):
                summand_names = find_discrete_symbols(summand, include_factorials=include_factorials)
                names |= summand_names - {index} | first.symbols | last.symbols
    return names


def _to_smallest_domain(value: ExactValue) -> Coefficient:
    """Return an integer or a constant rational function as an fmpq, and any other value unchanged."""
    constant = value.constant if isinstance(value, RationalFunction) else None
    return to_coefficient(value) if constant is None else constant


def _multiply_monomials(left: AtomMonomial, right: AtomMonomial) -> AtomMonomial:
    if not (left and right):
        return left or right
    exponents = dict(left)
    for atom, exponent in right:
        exponents[atom] = exponents.get(atom, 0) + exponent
    return frozenset(item for item in exponents.items() if item[1])


def _substitute_atom(atom: HypergeometricAtom, exponent: int, values: SymbolValues) -> Coefficient:
    """Return atom^exponent with symbols replaced by `values`. A summation index is renamed to avoid capture."""
    match atom:
        case Binomial(upper, lower):
            return binomial(_substitute_argument(upper, values), _substitute_argument(lower, values)) ** exponent
        case Factorial(argument):
            return factorial(_substitute_argument(argument, values), exponent)
        case SymbolicPower(base, symbolic_exponent):
            return (
                power(_substitute_argument(base, values), _substitute_argument(symbolic_exponent, values)) ** exponent
            )
        case GroupedSum(inner):
            return inner.substitute(values) ** exponent
        case FiniteSum(summand, name, first, last):
            free_names, index = get_atom_symbols(atom), name
            while any(index in get_free_symbols(value) for key, value in values.items() if key in free_names):
                index += "_"  # so that the index does not capture a substituted symbol
            while index in free_names:
                index += "_"

            def evaluate_summand(index_value: Argument) -> Coefficient:
                return substitute_symbols(summand, {**values, name: index_value})

            [variable] = RationalFunction.make_variables(index)
            return (
                build_finite_sum(
                    evaluate_summand, variable, _substitute_argument(first, values), _substitute_argument(last, values)
                )
                ** exponent
            )


def _substitute_argument(function: RationalFunction, values: SymbolValues) -> Argument:
    """Return `function` with symbols replaced by `values`, as an int or an fmpq where possible."""
    value = function.substitute(values)
    constant = value.constant
    return value if constant is None else int(constant.p) if constant.q == 1 else constant


def _convert_argument(value: RationalFunction, substitutions: SympySubstitutions) -> sympy.Expr:
    """Return the argument `value` of an atom as an unfactored SymPy expression."""
    return convert_polynomial(value.numerator, substitutions) / convert_polynomial(value.denominator, substitutions)


def _convert_atom(atom: HypergeometricAtom, substitutions: SympySubstitutions) -> sympy.Expr:
    """Return `atom` as a SymPy expression. The index of a sum gets a name that no free symbol has."""
    match atom:
        case Binomial(upper, lower):
            return _convert_binomial(upper, lower, substitutions)
        case Factorial(argument):
            value = _convert_argument(argument, substitutions)
            is_small_half = value.is_Rational and value.q == 2 and abs(value) < 50  # a short multiple of sqrt(pi)
            return sympy.gamma(value + 1) if is_small_half else sympy.factorial(value)
        case SymbolicPower(base, exponent):
            return convert_value(base, substitutions) ** _convert_argument(exponent, substitutions)
        case GroupedSum(inner):
            return convert_value(inner, substitutions)
        case FiniteSum(summand, index, first, last):
            used_names = {
                str(x) for replacement in substitutions.values() for x in replacement.free_symbols
            } | get_atom_symbols(atom)
            preferred_name = index.strip("_")
            candidates = (preferred_name, *(f"{preferred_name}{i}" for i in range(1, 99)))
            index_symbol = sympy.Symbol(next(name for name in candidates if name not in used_names))
            lower_limit, upper_limit = _convert_argument(first, substitutions), _convert_argument(last, substitutions)
            limits = (
                lower_limit if _is_integer_polynomial(first) else sympy.ceiling(lower_limit),
                upper_limit if _is_integer_polynomial(last) else sympy.floor(upper_limit),
            )
            return sympy.Sum(convert_value(summand, {**substitutions, index: index_symbol}), (index_symbol, *limits))


def _convert_binomial(
    upper: RationalFunction, lower: RationalFunction, substitutions: SympySubstitutions
) -> sympy.Expr:
    """Return C(upper, lower) in SymPy, applying upper negation if `upper` is a negative integer."""
    upper_expression = _convert_argument(upper, substitutions)
    lower_expression = _convert_argument(lower, substitutions)
    if upper_expression.is_negative and upper_expression.is_Integer:  # SymPy would make it infinite
        return (-1) ** lower_expression * sympy.binomial(lower_expression - upper_expression - 1, lower_expression)
    return sympy.binomial(upper_expression, lower_expression)


def _is_integer_polynomial(limit: RationalFunction) -> bool:
    return limit.denominator.is_one() and all(c.q == 1 for c in limit.numerator.coeffs())
