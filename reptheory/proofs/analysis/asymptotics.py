"""Asymptotic expansions of normal forms with explicit error terms, and the comparison of growth rates.

Every function takes a domain with a `limit_symbol`, called n here. The other symbols are fixed as n grows.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from flint import fmpq

from reptheory.exact.asymptotic_expansions import compute_laurent_coefficients
from reptheory.exact.hypergeometric_sums import try_get_int
from reptheory.exact.rational_functions import RationalFunction, make_symbol
from reptheory.exact.surd import Surd
from reptheory.proofs.analysis.domains import AnalyticDomain, UnknownSignError, collect_powers, get_leading_term
from reptheory.proofs.analysis.expressions import PI, Expression, add_expressions, apply_function, to_expression
from reptheory.proofs.analysis.normalization import normalize, normalize_to_rational
from reptheory.proofs.analysis.signs import compute_form_signs, is_linear_in_logarithms, prove_logarithmic_bound
from reptheory.proofs.analysis.terms import (
    MINUS_ONE_ATOM,
    ONE,
    ZERO,
    Atom,
    NormalForm,
    Term,
    collect_terms,
    convert_normal_form,
    raise_function,
)
from reptheory.proofs.step_budget import UndecidedError

EXPANSION_ORDERS = (1, 2, 4, 7)
EXPANSION_THEOREM = "Stirling's series, and the Taylor series of exp, log and powers, with their remainders"


class LeadingTerm(NamedTuple):
    """A form is asymptotic to `constant` times `scale`. The constant is free of n and has the nonzero `sign`."""

    constant: NormalForm
    sign: int
    scale: Term


def expand_asymptotically(expression: Expression, order: int, domain: AnalyticDomain) -> NormalForm:
    """Return `expression` as terms c(n) b^q(n) n^p(n) log(n)^j, with p and q polynomials.

    Each product is expanded to the relative error O(n^-order). An error term has a factor of the kind "bounded".
    """
    return _expand_products(expression, order, domain, (f"remainder {i}" for i in count()))


def _expand_composite(
    expression: Expression, order: int, domain: AnalyticDomain, identifiers: Iterator[str]
) -> Expression:
    """Replace each power and logarithm of a sum T (1 + d), with d -> 0, by its Taylor series in d and a remainder."""
    children = tuple(_expand_composite(child, order, domain, identifiers) for child in expression.children)
    expression = replace(expression, children=children)
    if expression.kind not in ("power", "log") or len(normalize(children[0], domain)) < 2:
        return expression
    exponent = normalize_to_rational(children[1], domain) if expression.kind == "power" else None
    if exponent is not None and (domain.limit_symbol in exponent.symbols or (try_get_int(exponent) or -1) > 0):
        return expression
    terms = _expand_products(children[0], order, domain, identifiers)
    for dominant in terms:
        others = [term for term in terms if term is not dominant]
        if not is_error_term(dominant) and all(compare_growth(term, dominant, domain) < 0 for term in others):
            break
    else:
        raise UndecidedError(f"no single term dominates {children[0]}")
    leading = dominant.to_expression()
    deviation = convert_normal_form(others) / leading
    remainder = Expression("bounded", name=next(identifiers)) * deviation**order
    if exponent is None:
        series = add_expressions(deviation**i * fmpq((-1) ** (i + 1), i) for i in range(1, order))
        return apply_function("log", leading) + series + remainder
    series = add_expressions(apply_function("binomial", exponent, i) * deviation**i for i in range(order))
    return leading**exponent * (series + remainder)


def _expand_products(
    expression: Expression, order: int, domain: AnalyticDomain, identifiers: Iterator[str]
) -> NormalForm:
    """Implement `expand_asymptotically`. `identifiers` yields an unused name for each bounded factor."""
    expression = _expand_composite(expression, order, domain, identifiers)
    n, products = make_symbol(domain.limit_symbol), []
    for term in normalize(expression, domain):
        dependent, constant = term.partition(domain.limit_symbol)
        factors, logarithm, is_exact = [constant.to_expression() * term.coefficient], ZERO, True
        for atom, exponent in dependent.powers.items():
            if atom == MINUS_ONE_ATOM or (atom.kind == "log" and atom.argument == n):
                factors.append(atom.to_expression(exponent))
            elif atom.kind == "e":
                logarithm += exponent
            elif atom.kind == "log":
                leading, series = _expand_logarithm(atom.argument, order, domain)
                remainder = Expression("bounded", name=next(identifiers)) * n**-order
                factors.append((apply_function("log", leading) + series + remainder) ** exponent)
            elif atom.kind in ("base", "gamma", "pi"):
                factor, correction = _expand_power(atom, exponent, order, domain)
                factors.append(factor)
                logarithm += correction
                is_exact &= atom.kind != "gamma" and (atom.argument == n or domain.limit_symbol not in atom.symbols)
            else:
                raise UndecidedError(f"{atom.to_expression(exponent)} has no asymptotic expansion")
        polynomial = _truncate(logarithm, 1, domain)
        factors.append(apply_function("exp", polynomial))
        if not is_exact or logarithm != polynomial:
            decaying = _truncate(logarithm - polynomial, order, domain)
            series = sum((raise_function(decaying, i, domain.budget) / math.factorial(i) for i in range(1, order)), ONE)
            remainder = Expression("bounded", name=next(identifiers)) * n**-order
            factors.append(remainder + _truncate(series, order, domain))
        products.append(apply_function("multiply", *factors))
    return normalize(add_expressions(products), domain)


def _expand_power(
    atom: Atom, exponent: RationalFunction, order: int, domain: AnalyticDomain
) -> tuple[Expression, RationalFunction]:
    """Return F and s with atom^exponent = F exp(s + O(n^-order))."""
    name, argument = domain.limit_symbol, atom.argument
    factor, correction = to_expression(1), ZERO
    if atom.kind == "gamma" and name in argument.symbols:
        if get_leading_term(argument, name)[1] < 1 or name in exponent.symbols:
            raise UndecidedError(f"Stirling's series does not apply to {atom.to_expression(exponent)}")
        for j in range(2, order + 1, 2):
            correction += raise_function(argument, 1 - j, domain.budget) * fmpq.bernoulli(j) / (j * (j - 1))
        factor, correction = (PI * 2) ** (exponent / 2), (correction - argument) * exponent
        exponent *= argument - fmpq(1, 2)
    elif atom.kind == "gamma":
        raise UndecidedError(f"{atom.to_expression(exponent)} has no asymptotic expansion")
    leading, series = _expand_logarithm(argument, order + max(get_leading_term(exponent, name)[1], 0), domain)
    if name in RationalFunction(exponent.denominator).symbols and (leading != 1 or atom.kind == "pi"):
        raise UndecidedError(f"the exponent {exponent} is not a polynomial in {name}")
    return factor * (PI if atom.kind == "pi" else to_expression(leading)) ** exponent, correction + exponent * series


def _expand_logarithm(
    argument: RationalFunction, order: int, domain: AnalyticDomain
) -> tuple[RationalFunction, RationalFunction]:
    """Return the leading monomial L of `argument`, and log(argument / L) up to O(n^-order)."""
    coefficient, degree = get_leading_term(argument, domain.limit_symbol)
    leading = coefficient * make_symbol(domain.limit_symbol) ** degree
    deviation = _truncate(1 - argument / leading, order, domain)
    series = sum((-raise_function(deviation, i, domain.budget) / i for i in range(1, order)), ZERO)
    return leading, _truncate(series, order, domain)


def _truncate(function: RationalFunction, order: int, domain: AnalyticDomain) -> RationalFunction:
    """Return the terms of the Laurent series of `function` at infinity that are larger than n^-order."""
    if not function:
        return function
    name = domain.limit_symbol
    _require_leading_denominator(function, domain)
    degree, swap = get_leading_term(function, name)[1], {name: make_symbol("n"), "n": make_symbol(name)}
    length = max(degree + order, 0)
    domain.budget.charge(10 + length**2 * (2 + len(function.denominator)) + len(function.numerator))
    coefficients = compute_laurent_coefficients(Surd.from_value(function.substitute(swap)), degree, length)
    series = ZERO
    for index, coefficient in enumerate(coefficients):
        if not isinstance(value := coefficient.root_free_value, RationalFunction | fmpq):
            raise UndecidedError(f"the coefficient {coefficient} of a Laurent series is not rational")
        series += value * make_symbol("n") ** (degree - index)
    return series.substitute(swap)


def _require_leading_denominator(function: RationalFunction, domain: AnalyticDomain) -> None:
    """Raise unless the denominator of `function` has the same degree in n at every point."""
    if not domain.decide(get_leading_term(RationalFunction(function.denominator), domain.limit_symbol)[0], "!="):
        raise UndecidedError(f"the degree of {function} in {domain.limit_symbol} was not decided")


def is_error_term(term: Term) -> bool:
    """Return whether `term` has an unknown bounded factor."""
    return any(atom.kind == "bounded" for atom in term.powers)


def compare_growth(term: Term, reference: Term, domain: AnalyticDomain) -> int:
    """Return -1, 0 or 1 as |term / reference| tends to 0, stays between positive constants, or tends to infinity.

    Both are terms of an expansion. Constant and bounded factors are ignored, so for a `term` in which one may be 0,
    the result is an upper bound.
    """
    name = domain.limit_symbol
    growth: dict[
        tuple[int, bool], list[Expression]
    ] = {}  # (d, True): n^d log(n); (d, False): n^d; (0, False): log log n
    for factor, sign in ((term, 1), (reference, -1)):
        _require_leading_denominator(factor.coefficient, domain)
        growth.setdefault((0, True), []).append(to_expression(sign * get_leading_term(factor.coefficient, name)[1]))
        for atom, exponent in factor.partition(name)[0].powers.items():
            if atom.kind == "log":
                growth.setdefault((0, False), []).append(to_expression(exponent * sign))
            elif atom != MINUS_ONE_ATOM:
                is_variable = name in atom.symbols
                rate = to_expression(1) if is_variable else apply_function("log", atom.to_expression(ONE))
                for degree, c in collect_powers(exponent, name).items():
                    if degree or is_variable:
                        growth.setdefault((degree, is_variable), []).append(rate * (c * sign))
    for key in sorted(growth, reverse=True):
        if sign := _decide_constant_sign(normalize(add_expressions(growth[key]), domain), domain):
            return sign
    return 0


def _decide_constant_sign(terms: NormalForm, domain: AnalyticDomain) -> int:
    """Return the sign of a form that is free of n, or raise UndecidedError."""
    if len(signs := compute_form_signs(terms, domain)) == 1:
        return min(signs)
    if len(terms) == 1:
        raise UnknownSignError(
            math.prod((x.argument - 1 for x in terms[0].powers if x.kind == "log"), start=terms[0].coefficient)
        )
    for sign in (1, -1) if is_linear_in_logarithms(terms) else ():
        try:
            prove_logarithmic_bound([Term(ONE * sign) * term for term in terms], ">", domain)
        except UndecidedError:
            continue
        return sign
    raise UndecidedError(f"the sign of {convert_normal_form(terms)} was not decided")


def find_leading_term(terms: NormalForm, domain: AnalyticDomain) -> LeadingTerm:
    """Return the leading term of the expansion `terms`. Raise UndecidedError if it is 0 or an error term hides it."""
    name, dominant = domain.limit_symbol, list[Term]()
    for term in terms:
        if (comparison := compare_growth(term, dominant[0], domain) if dominant else 1) >= 0:
            dominant = [term] if comparison else [*dominant, term]
    if not dominant or any(map(is_error_term, dominant)):
        raise UndecidedError("the expansion has no leading term that exceeds its error")
    n = make_symbol(name)
    scale = Term(n ** get_leading_term(dominant[0].coefficient, name)[1]) * dominant[0].partition(name)[0]
    reciprocal = Term(1 / scale.coefficient, {atom: -x for atom, x in scale.powers.items()})
    quotients = []
    for term in dominant:
        coefficient, degree = get_leading_term(term.coefficient, name)
        quotients.append(Term(coefficient * n**degree, term.powers) * reciprocal)
    constant = collect_terms(quotients, domain.budget)
    if name in convert_normal_form(constant).symbols or not (sign := _decide_constant_sign(constant, domain)):
        raise UndecidedError("the leading terms of the expansion cancel or oscillate")
    return LeadingTerm(constant, sign, scale)


def compute_limit(expression: Expression, domain: AnalyticDomain) -> Expression:
    """Return the finite limit of `expression`, or raise UndecidedError."""
    name = domain.limit_symbol
    for order in EXPANSION_ORDERS:
        expansion = expand_asymptotically(expression, order, domain)
        terms = [term for term in expansion if compare_growth(term, Term(), domain) >= 0]
        if not any(map(is_error_term, terms)):
            leading = [(get_leading_term(term.coefficient, name), term.powers) for term in terms]
            limit = convert_normal_form(
                Term(c * make_symbol(name) ** degree, powers) for (c, degree), powers in leading
            )
            if name in limit.symbols:
                break
            return limit
    raise UndecidedError(f"no finite limit of {expression} was found")
