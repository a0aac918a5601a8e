"""The sign of a normal form: from the signs of its terms, by ball arithmetic, or by rational bounds on logarithms."""

from flint import arb, ctx, fmpq

from reptheory.exact.rational_functions import RationalFunction
from reptheory.proofs.analysis.domains import AnalyticDomain, UnknownSignError
from reptheory.proofs.analysis.expressions import apply_function
from reptheory.proofs.analysis.terms import (
    ONE,
    POSITIVE_KINDS,
    ZERO,
    Atom,
    NormalForm,
    Term,
    convert_normal_form,
    raise_function,
)
from reptheory.proofs.certificates import AnalyticStep
from reptheory.proofs.polynomial_signs import ANY_SIGN, SignSet
from reptheory.proofs.regions import ALLOWED_SIGNS
from reptheory.proofs.step_budget import UndecidedError

PRECISION_BITS = 192
_LOGARITHM_ORDERS = 4
_LOGARITHM_THEOREM = "1 - 1/u <= log(u) <= u - 1, and the series log(u) = 2 artanh((u-1)/(u+1)), for u > 0"


def enclose_constant(terms: NormalForm) -> arb | None:
    """Return a ball that contains the sum of `terms`, or None if it has a symbol or an unknown factor."""
    with ctx.workprec(PRECISION_BITS):
        total = arb(0)
        for term in terms:
            if term.coefficient.constant is None:
                return None
            product = arb(term.coefficient.constant)
            for atom, exponent in term.powers.items():
                if atom.argument.constant is None or exponent.constant is None or atom.kind in ("rising", "bounded"):
                    return None
                base = arb.pi() if atom.kind in ("pi", "log_pi") else arb(atom.argument.constant)
                base = base.exp() if atom.kind == "e" else base.gamma() if atom.kind == "gamma" else base
                product *= (base.log() if atom.kind in ("log", "log_pi") else base) ** arb(exponent.constant)
            total += product
        return total


def compute_term_signs(term: Term, domain: AnalyticDomain) -> SignSet:
    """Return a superset of the signs of `term`."""
    signs = domain.compute_signs(term.coefficient)
    for atom, exponent in term.powers.items():
        if atom.kind == "log" and exponent.constant is not None:
            power = abs(int(exponent.constant.p))
            signs = frozenset(x * y**power for x in signs for y in domain.compute_signs(atom.argument - 1))
        elif atom.kind not in {*POSITIVE_KINDS, "log_pi"}:
            return ANY_SIGN
    return signs


def compute_form_signs(terms: NormalForm, domain: AnalyticDomain) -> SignSet:
    """Return a superset of the signs of the sum of `terms`, from a ball or from the signs of the terms."""
    if terms and (ball := enclose_constant(terms)) is not None and (ball > 0 or ball < 0):
        return frozenset({1 if ball > 0 else -1})
    term_signs = [compute_term_signs(term, domain) for term in terms]
    nonzero_signs = frozenset[int]().union(*term_signs) - {0}
    if len(nonzero_signs) > 1:
        return ANY_SIGN
    return nonzero_signs | {0} if all(0 in signs for signs in term_signs) else nonzero_signs


def is_linear_in_logarithms(terms: NormalForm) -> bool:
    """Return whether each term is a rational function, or one times a single logarithm."""
    return all(
        len(term.powers) <= 1 and all(atom.kind in ("log", "log_pi") and x == 1 for atom, x in term.powers.items())
        for term in terms
    )


def prove_logarithmic_bound(terms: NormalForm, relation: str, domain: AnalyticDomain) -> list[AnalyticStep]:
    """Prove `terms relation 0` by replacing each logarithm by a rational bound. `relation` is ">=" or ">".

    `terms` must satisfy `is_linear_in_logarithms`.
    """
    rational_part = sum((term.coefficient for term in terms if not term.powers), ZERO)
    groups = _group_logarithms([term for term in terms if term.powers], domain)
    signs = [1 if domain.decide(c, ">=") else -1 for c, _ in groups]
    is_strict = any(
        isinstance(u, RationalFunction) and domain.has_sign(c, "!=") and domain.has_sign(u - 1, "!=") for c, u in groups
    )
    for order in range(_LOGARITHM_ORDERS):
        bounds = (c * _bound_logarithm(u, sign, order, domain) for (c, u), sign in zip(groups, signs, strict=True))
        lower_bound = sum(bounds, rational_part)
        if domain.compute_signs(lower_bound) <= ALLOWED_SIGNS[">=" if is_strict else relation]:
            chain = (
                f"{'>' if is_strict else '>='} {apply_function('add', lower_bound)} {'>=' if is_strict else relation}"
            )
            claim = f"{convert_normal_form(terms)} {chain} 0"
            return [domain.make_step("rational bounds on logarithms", claim, _LOGARITHM_THEOREM)]
    raise UndecidedError(f"the sign of {convert_normal_form(terms)} was not decided")


def _group_logarithms(
    terms: NormalForm, domain: AnalyticDomain
) -> list[tuple[RationalFunction, RationalFunction | arb]]:
    """Rewrite a sum of c_i log(p_i) as a sum of c log(u), merging logarithms with proportional coefficients.

    Merging makes u close to 1, where the bounds are tight. A ball stands for a constant logarithm itself.
    """
    denominator = ONE
    for term in terms:
        denominator *= RationalFunction((term.coefficient * denominator).denominator)
    names = sorted(frozenset[str]().union(*((term.coefficient * denominator).symbols for term in terms)))
    exponents_by_monomial: dict[tuple[int, ...], dict[Atom, fmpq]] = {}
    for term in terms:
        polynomial = term.coefficient * denominator
        for monomial, c in polynomial.collect_coefficients(names).items() if names else [((), polynomial)]:
            exponents_by_monomial.setdefault(monomial, {})[next(iter(term.powers))] = RationalFunction.from_value(
                c
            ).constant or fmpq(0)
    coefficients: dict[tuple[tuple[Atom, int], ...], RationalFunction] = {}
    variables = RationalFunction.make_variables(*names) if names else []
    for monomial, exponents in exponents_by_monomial.items():
        factor = 1 / denominator
        for variable, power in zip(variables, monomial, strict=True):
            factor *= variable**power
        if (pi_exponent := exponents.pop(Atom("log_pi"), None)) is not None:
            pi_key = ((Atom("log_pi"), 1),)
            coefficients[pi_key] = coefficients.get(pi_key, ZERO) + factor * pi_exponent
        if exponents:
            content = fmpq(0)
            for exponent in exponents.values():
                content = content.gcd(exponent)
            content *= 1 if next(iter(exponents.values())) > 0 else -1
            key = tuple((atom, int((exponent / content).p)) for atom, exponent in exponents.items())
            coefficients[key] = coefficients.get(key, ZERO) + factor * content
    groups: list[tuple[RationalFunction, RationalFunction | arb]] = []
    for key, coefficient in coefficients.items():
        if (ball := enclose_constant([Term(ONE * power, {atom: ONE}) for atom, power in key])) is not None:
            groups.append((coefficient, ball))
            continue
        argument = ONE
        for atom, power in key:
            argument *= raise_function(atom.argument, power, domain.budget)
        groups.append((coefficient, argument))
    return groups


def _bound_logarithm(u: RationalFunction | arb, side: int, order: int, domain: AnalyticDomain) -> RationalFunction:
    """Return a lower (`side` 1) or upper (`side` -1) bound on log(u). It is strict for a function u other than 1."""
    if isinstance(u, arb):
        scale = 10 ** (3 * order + 2)
        return ONE * ((to_rational_endpoint(u, side) * scale * side).floor() * side) / scale
    try:
        direction = (1 if domain.decide(u - 1, ">=") else -1) if order else 0
    except UnknownSignError:
        direction = 0
    if not direction:
        return 1 - 1 / u if side > 0 else u - 1
    y = (u - 1) / (u + 1)
    partial_sum = sum((raise_function(y, 2 * i + 1, domain.budget) * fmpq(2, 2 * i + 1) for i in range(order)), ZERO)
    if direction == side:
        return partial_sum
    return partial_sum + raise_function(y, 2 * order + 1, domain.budget) * fmpq(2, 2 * order + 1) / (1 - y**2)


def to_rational_endpoint(ball: arb, side: int) -> fmpq:
    """Return a rational lower (`side` 1) or upper (`side` -1) bound of `ball`."""
    if not abs(ball) < 2**1000:
        raise UndecidedError("a constant is too large for a rational bound")
    with ctx.workprec(PRECISION_BITS):
        mantissa, exponent = (ball.lower() if side > 0 else ball.upper()).man_exp()
    if exponent < -2000:
        raise UndecidedError("a constant is too small for a rational bound")
    return fmpq(mantissa) * fmpq(2) ** int(exponent)
