"""Conversion of an expression to its normal form on a domain. Success proves that it is defined on the whole domain."""

from flint import fmpq

from reptheory.exact.hypergeometric_sums import try_get_int
from reptheory.exact.rational_functions import RationalFunction, get_polynomial_terms, make_symbol
from reptheory.proofs.analysis.domains import AnalyticDomain, factorize
from reptheory.proofs.analysis.expressions import Expression, apply_function
from reptheory.proofs.analysis.terms import (
    MINUS_ONE_ATOM,
    ONE,
    POSITIVE_KINDS,
    ZERO,
    Atom,
    NormalForm,
    Term,
    collect_terms,
    compute_rising_factorial,
    convert_normal_form,
    raise_function,
)
from reptheory.proofs.linear_forms import is_linear
from reptheory.proofs.step_budget import UndecidedError

_MAX_FACTORED_BITS = 64
_HALF = fmpq(1, 2)


def normalize(expression: Expression, domain: AnalyticDomain) -> NormalForm:
    """Return the normal form of `expression`, which must have no integral, series or limit.

    Raises UnknownSignError if the form depends on a sign that varies on `domain`, and UndecidedError if there is no
    normal form or the expression is undefined.

    Examples
    --------
    >>> from reptheory.model.scope import Scope
    >>> from reptheory.proofs.regions import Region
    >>> from reptheory.proofs.step_budget import StepBudget
    >>> expression = apply_function("exp", apply_function("log", 12) / 2)
    >>> print(convert_normal_form(normalize(expression, AnalyticDomain(Region(Scope(), ()), StepBudget()))))
    2*3**(1/2)
    """
    domain.budget.charge(2)
    terms = _expand_node(expression, domain)
    return (
        collect_terms(terms, domain.budget) if len(terms) != 1 or terms[0].powers or not terms[0].coefficient else terms
    )


def normalize_to_rational(expression: Expression, domain: AnalyticDomain) -> RationalFunction:
    """Return `expression` as a rational function, or raise UndecidedError."""
    terms = normalize(expression, domain)
    if any(term.powers for term in terms):
        raise UndecidedError(f"{convert_normal_form(terms)} is not rational in the variables")
    return terms[0].coefficient if terms else ZERO


def _expand_node(expression: Expression, domain: AnalyticDomain) -> list[Term]:
    """Return terms that add up to `expression`, with similar terms not yet collected."""
    children = expression.children
    match expression.kind:
        case "rational":
            _require_nonzero(RationalFunction(expression.value.denominator), domain)
            return [Term(expression.value)]
        case "pi":
            return [Term(ONE, {Atom("pi"): ONE})]
        case "bounded":
            return [Term(ONE, {Atom("bounded", name=expression.name): ONE})]
        case "add":
            return [term for child in children for term in normalize(child, domain)]
        case "multiply":
            return _multiply_forms([normalize(child, domain) for child in children], domain)
        case "power":
            return _expand_power(normalize(children[0], domain), normalize_to_rational(children[1], domain), domain)
        case "exp":
            return [_expand_exponential(normalize(children[0], domain))]
        case "log":
            return _expand_logarithm(_get_single_term(normalize(children[0], domain), "a logarithm"), domain)
        case "abs":
            term = _get_single_term(normalize(children[0], domain) or [Term(ZERO)], "an absolute value")
            _require_positive_atoms(term)
            return [Term(term.coefficient * (1 if domain.decide(term.coefficient, ">=") else -1), term.powers)]
        case "gamma" | "rgamma":
            argument = normalize_to_rational(children[0], domain)
            if expression.kind == "rgamma" and domain.is_integer(argument) and domain.decide(argument, "<="):
                return []
            return [_expand_gamma(argument, 1 if expression.kind == "gamma" else -1, domain)]
        case "binomial":
            upper, lower = (normalize_to_rational(child, domain) for child in children)
            return _expand_binomial(upper, lower, domain)
        case "Sum" | "Product":
            first, last = (normalize_to_rational(child, domain).constant for child in children[1:])
            if first is None or last is None:
                raise UndecidedError("a finite sum or product with a symbolic limit has no normal form here")
            domain.budget.charge(10 * max(0, int((last - first).ceil())))
            indices = range(int(first.ceil()), int(last.floor()) + 1)
            operands = (children[0].substitute({expression.name: i}) for i in indices)
            return normalize(apply_function("add" if expression.kind == "Sum" else "multiply", *operands), domain)
    raise UndecidedError(f"proofs do not support {expression.kind} in this position")


def _get_single_term(terms: NormalForm, description: str) -> Term:
    if len(terms) != 1:
        raise UndecidedError(f"{description} of {convert_normal_form(terms)} has no normal form")
    return terms[0]


def _require_nonzero(function: RationalFunction, domain: AnalyticDomain) -> None:
    if not domain.decide(function, "!="):
        raise UndecidedError(f"a divisor is 0 for {domain.region or 'these numbers'}")


def _require_positive_atoms(term: Term) -> None:
    if any(atom.kind not in POSITIVE_KINDS for atom in term.powers):
        raise UndecidedError(f"the sign of {term.to_expression()} was not decided")


def _multiply_forms(factors: list[NormalForm], domain: AnalyticDomain) -> NormalForm:
    product = [Term()]
    for factor in factors:
        sizes = (sum(len(term.coefficient.numerator) + 2 for term in form) for form in (product, factor))
        domain.budget.charge(next(sizes) * next(sizes) // 8)
        product = [x * y for x in product for y in factor]
        product = collect_terms(product, domain.budget) if len(product) > 1 else product
    return product


def _expand_power(base: NormalForm, exponent: RationalFunction, domain: AnalyticDomain) -> list[Term]:
    """Return base^exponent. A base must be positive unless the exponent is an integer; 0^0 = 1."""
    count = try_get_int(exponent)
    if count is not None and count >= 0 and len(base) != 1:
        domain.budget.charge(count)
        return _multiply_forms([base] * count, domain)
    term = _get_single_term(base or [Term(ZERO)], "a power")
    is_integer = domain.is_integer(exponent)
    if not is_integer:
        _require_positive_atoms(term)
    if count is None and any(atom.kind not in {*POSITIVE_KINDS, "signed"} for atom in term.powers):
        raise UndecidedError(f"a symbolic power of {term.to_expression()} has no normal form")
    if is_integer and not domain.has_sign(exponent, ">=") and (term.coefficient or count is not None):
        _require_nonzero(term.coefficient, domain)
        for atom in term.powers:
            if atom.kind in ("rising", "bounded"):
                raise UndecidedError(f"the divisor {term.to_expression()} may be 0")
            if atom.kind in ("signed", "log"):
                _require_nonzero(atom.argument - (1 if atom.kind == "log" else 0), domain)
    atoms = Term(ONE, {atom: power * exponent for atom, power in term.powers.items() if exponent})
    if count is not None:
        return [Term(raise_function(term.coefficient, count, domain.budget)) * atoms]
    if is_integer and not domain.needs_positive_bases:
        is_zero = domain.has_sign(term.coefficient, "==")
    else:
        sign = 1 if is_integer and domain.decide(term.coefficient, "!=") else domain.decide_sign(term.coefficient)
        if sign < 0:
            raise UndecidedError(f"the negative base {term.coefficient} has an exponent that may not be an integer")
        is_zero = sign == 0
    if is_zero:
        if (exponent_sign := domain.decide_sign(exponent)) < 0:
            raise UndecidedError("0 is raised to a negative power")
        return [] if exponent_sign else [Term()]
    bases = _factorize_base(term.coefficient, domain, allows_signed=is_integer)
    return [Term(ONE, {atom: exponent * multiplicity for atom, multiplicity in bases.items()}) * atoms]


def _factorize_base(function: RationalFunction, domain: AnalyticDomain, *, allows_signed: bool) -> dict[Atom, int]:
    """Return `function` as a product of powers of atoms. It must be positive unless `allows_signed` is True."""
    content, factors = factorize(function)
    domain.budget.charge(10)
    atoms: dict[Atom, int] = {}
    remainder = ONE * (1 if content > 0 else -1)
    for number, direction in ((abs(content.p), 1), (content.q, -1)):
        for prime, count in number.factor() if number.bit_length() <= _MAX_FACTORED_BITS else [(number, 1)]:
            atoms[Atom("base", RationalFunction.from_value(int(prime)))] = direction * int(count)
    for factor, count in factors:
        signs = {domain.decide_sign(factor)} if allows_signed and domain.needs_positive_bases else None
        if (signs := signs or set(domain.compute_signs(factor))) in ({1}, {-1}):
            atoms[Atom("base", factor * min(signs))] = count
            remainder *= min(signs) ** abs(count)
        elif allows_signed:
            atoms[Atom("signed", factor)] = count
        else:
            remainder *= factor**count
    if remainder != 1:
        atom = MINUS_ONE_ATOM if allows_signed else Atom("base", remainder)
        atoms[atom] = atoms.get(atom, 0) + 1
    return atoms


def _expand_exponential(argument: NormalForm) -> Term:
    """Return exp(argument), for a rational function plus rational multiples of logarithms."""
    result = Term()
    for term in argument:
        match list(term.powers.items()):
            case []:
                atom = Atom("e")
            case [(Atom("log" | "log_pi" as kind, base), exponent)] if exponent == 1:
                atom = Atom("base" if kind == "log" else "pi", base)
            case _:
                raise UndecidedError(f"the exponential of {term.to_expression()} has no normal form")
        result *= Term(ONE, {atom: term.coefficient})
    return result


def _expand_logarithm(term: Term, domain: AnalyticDomain) -> list[Term]:
    if not domain.decide(term.coefficient, ">"):
        raise UndecidedError(f"the argument {term.to_expression()} of a logarithm is not positive")
    bases = _factorize_base(term.coefficient, domain, allows_signed=False)
    terms = []
    for atom, exponent in [*term.powers.items(), *((atom, ONE * count) for atom, count in bases.items())]:
        if atom.kind not in ("base", "pi", "e"):
            raise UndecidedError(f"the logarithm of {atom.to_expression(ONE)} has no normal form")
        logarithm = Atom("log" if atom.kind == "base" else "log_pi", atom.argument)
        terms.append(Term(exponent, {} if atom.kind == "e" else {logarithm: ONE}))
    return terms


def _expand_gamma(argument: RationalFunction, exponent: int, domain: AnalyticDomain) -> Term:
    """Return Gamma(argument)^exponent. Legendre's duplication formula removes even slopes."""
    if (constant := argument.constant) is not None and (constant > 0 or constant.q != 1):
        start = argument - (constant.ceil() - 1)
        factor = compute_rising_factorial(start, int(constant.ceil()) - 1, domain.budget) ** exponent
        if start == _HALF:
            return Term(factor, {Atom("pi"): ONE * exponent / 2})
        return Term(factor, {} if start == 1 else {Atom("gamma", start): ONE * exponent})
    if not domain.decide(argument, ">"):
        raise UndecidedError(f"the argument {argument} of Gamma is not positive")
    slopes = [c for key, c in get_polynomial_terms(argument.numerator).items() if any(key)]
    if is_linear(argument) and all((slope / 2).q == 1 for slope in slopes):
        domain.budget.charge(50)
        powers = {Atom("base", ONE * 2): (argument - 1) * exponent, Atom("pi"): -ONE * exponent / 2}
        halves = (_expand_gamma((argument + i) / 2, exponent, domain) for i in range(2))
        return Term(ONE, powers) * next(halves) * next(halves)
    return Term(ONE, {Atom("gamma", argument): ONE * exponent})


def _expand_binomial(upper: RationalFunction, lower: RationalFunction, domain: AnalyticDomain) -> list[Term]:
    """Return C(upper, lower) = upper (upper - 1) ... (upper - lower + 1) / lower!, which is 0 for `lower` < 0."""
    if not domain.is_integer(lower):
        raise UndecidedError(f"the lower index {lower} of a binomial may not be an integer")
    if domain.decide(lower, "<"):
        return []
    reciprocal, sign = _expand_gamma(lower + 1, -1, domain), Term(ONE, {MINUS_ONE_ATOM: lower})
    if (length := try_get_int(lower)) is not None:
        return [Term(compute_rising_factorial(upper - length + 1, length, domain.budget)) * reciprocal]
    signs = domain.compute_signs(upper - lower + 1)
    if 1 not in signs and domain.is_integer(upper) and domain.has_sign(upper, ">="):
        return []
    if signs != {1} and any(name.startswith("_") for name in lower.symbols):  # no case split on a bound index
        if (upper - lower).symbols & lower.symbols:
            return [sign * Term(ONE, {Atom("rising", -upper, lower): ONE}) * reciprocal]
        return [Term(ONE, {Atom("rising", upper - lower + 1, lower): ONE}) * reciprocal]
    if domain.decide(upper - lower + 1, ">"):
        return [_expand_gamma(upper + 1, 1, domain) * _expand_gamma(upper - lower + 1, -1, domain) * reciprocal]
    if not domain.decide(upper, "<"):
        raise UndecidedError(f"binomial({upper}, {lower}) has no form with positive arguments of Gamma")
    return [sign * _expand_gamma(lower - upper, 1, domain) * _expand_gamma(-upper, -1, domain) * reciprocal]


def compute_shift_ratio(term: Term, name: str, domain: AnalyticDomain) -> Term:
    """Return T(name + 1) / T(name) for the product T of the powers of `term`. Its powers are free of `name`."""
    shift, ratio = {name: make_symbol(name) + 1}, Term()
    for atom, exponent in term.partition(name)[0].powers.items():
        increment = exponent.substitute(shift) - exponent
        slope, count = try_get_int(atom.argument.substitute(shift) - atom.argument), try_get_int(exponent)
        if atom.kind in ("base", "signed", "pi", "e") and name not in atom.symbols | increment.symbols:
            ratio *= Term(ONE, {atom: increment})
        elif atom.kind == "gamma" and slope is not None and count is not None:
            ratio *= Term(compute_rising_factorial(atom.argument, slope, domain.budget) ** count)
        elif (
            atom.kind == "rising"
            and slope == 0
            and count is not None
            and name not in (atom.length - make_symbol(name)).symbols
        ):
            ratio *= Term((atom.argument + atom.length) ** count)
        else:
            raise UndecidedError(f"the factor {atom.to_expression(exponent)} of a series is not hypergeometric")
    return _get_single_term(collect_terms([ratio], domain.budget), "a ratio")
