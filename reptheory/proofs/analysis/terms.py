"""The normal form of the analytic methods: sums of rational functions times powers of atoms."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from flint import fmpq

from reptheory.exact.hypergeometric_sums import try_get_int
from reptheory.exact.rational_functions import RationalFunction, get_polynomial_terms
from reptheory.proofs.analysis.expressions import PI, Expression, add_expressions, apply_function, to_expression
from reptheory.proofs.step_budget import StepBudget, UndecidedError

ZERO, ONE = RationalFunction.from_value(0), RationalFunction.from_value(1)
type AtomKind = Literal["base", "pi", "e", "gamma", "signed", "log", "log_pi", "rising", "bounded"]
_MAX_DEGREE = 100
POSITIVE_KINDS = frozenset({"base", "pi", "e", "gamma"})


class Atom(NamedTuple):
    """A factor of a term, valid on the domain on which it was built.

    base: the positive `argument`. gamma, log: that function of the positive `argument`. signed: an `argument` of any
    sign, whose exponent is an integer and is non-negative wherever `argument` may be 0. rising: the rising factorial
    of `argument` with `length` >= 0. bounded: the unknown bounded factor `name`.
    """

    kind: AtomKind
    argument: RationalFunction = ONE
    length: RationalFunction = ZERO
    name: str = ""

    @property
    def symbols(self) -> frozenset[str]:
        """The symbols of the argument and the length."""
        return self.argument.symbols | self.length.symbols

    def to_expression(self, exponent: RationalFunction) -> Expression:
        """Return the expression of this atom to the power `exponent`."""
        match self.kind:
            case "e":
                return apply_function("exp", exponent)
            case "base" | "signed":
                base = to_expression(self.argument)
            case "pi" | "log_pi":
                base = PI if self.kind == "pi" else apply_function("log", PI)
            case "rising":
                base = apply_function("binomial", self.argument + self.length - 1, self.length)
                base *= apply_function("gamma", self.length + 1)
            case "bounded":
                base = Expression("bounded", name=self.name)
            case _:
                base = apply_function(self.kind, self.argument)
        return base if exponent == 1 else base**exponent


MINUS_ONE_ATOM = Atom("signed", -ONE)


@dataclass(frozen=True)
class Term:
    """`coefficient` times the product of each atom of `powers` raised to its nonzero exponent."""

    coefficient: RationalFunction = ONE
    powers: Mapping[Atom, RationalFunction] = field(default_factory=dict)

    def __mul__(self, other: Term) -> Term:
        powers = dict(self.powers)
        for atom, exponent in other.powers.items():
            powers[atom] = powers.get(atom, ZERO) + exponent
        return Term(self.coefficient * other.coefficient, {atom: x for atom, x in powers.items() if x})

    def partition(self, name: str) -> tuple[Term, Term]:
        """Return the product of the powers that contain the symbol `name`, and that of the others."""
        dependent = {atom: x for atom, x in self.powers.items() if name in atom.symbols | x.symbols}
        return Term(ONE, dependent), Term(ONE, {atom: x for atom, x in self.powers.items() if atom not in dependent})

    def to_expression(self) -> Expression:
        """Return the expression of the term."""
        if not self.powers:
            return to_expression(self.coefficient)
        return apply_function("multiply", self.coefficient, *(a.to_expression(x) for a, x in self.powers.items()))


type NormalForm = list[Term]


def convert_normal_form(terms: Iterable[Term]) -> Expression:
    """Return the expression of the sum of `terms`."""
    return add_expressions(term.to_expression() for term in terms)


def _require_small_degree(degree: int) -> None:
    if degree > _MAX_DEGREE:
        raise UndecidedError(f"a polynomial would have the degree {degree}, and these methods stop at {_MAX_DEGREE}")


def raise_function(function: RationalFunction, exponent: int, budget: StepBudget) -> RationalFunction:
    """Return function^exponent, after charging the estimated size of the result."""
    _require_small_degree(abs(exponent) * max(function.numerator.total_degree(), function.denominator.total_degree()))
    size, length = abs(exponent), max(len(function.numerator), len(function.denominator), 1)
    bits = max(c.height_bits() for part in (function.numerator, function.denominator) for c in [*part.coeffs(), fmpq()])
    budget.charge(size * bits // 100 + size * bool(function.symbols))
    budget.charge(math.comb(size + length - 1, size) * (1 + size * bits // 500))
    return function**exponent


def compute_rising_factorial(start: RationalFunction, length: int, budget: StepBudget) -> RationalFunction:
    """Return Gamma(start + length) / Gamma(start), for a `length` of either sign."""
    _require_small_degree(abs(length) * bool(start.symbols))
    budget.charge(abs(length))
    budget.charge(math.comb(abs(length) + len(start.symbols), abs(length)) * abs(length) // 4)
    if length < 0:
        return 1 / compute_rising_factorial(start + length, -length, budget)
    return math.prod((start + i for i in range(length)), start=ONE)


def collect_terms(terms: Iterable[Term], budget: StepBudget) -> NormalForm:
    """Add similar terms: those whose Gamma arguments, and exponents of rational bases, differ by integers.

    Each is rewritten with the smallest argument or exponent of its class. That one is valid on the domain, so the
    rewriting introduces no pole.
    """
    terms = [term for term in terms if term.coefficient]
    minima: dict[Atom | None, list[RationalFunction]] = {}

    def update_minimum(key: Atom | None, value: RationalFunction) -> int:
        """Register `value` in its class, and return its distance from the minimum of the class."""
        for index, minimum in enumerate(candidates := minima.setdefault(key, [])):
            if (distance := try_get_int(value - minimum)) is not None:
                candidates[index] = value if distance < 0 else minimum
                return distance
        candidates.append(value)
        return 0

    for term in terms:
        budget.charge(3 + 3 * len(term.powers) + len(term.coefficient.numerator) // 4)
        for atom, exponent in term.powers.items():
            if atom.kind in ("gamma", "base", "signed"):
                update_minimum(*((None, atom.argument) if atom.kind == "gamma" else (atom, exponent)))
    collected: dict[frozenset[tuple[Atom, RationalFunction]], Term] = {}
    for term in terms:
        reduced = Term(term.coefficient)
        for atom, exponent in term.powers.items():
            factor = ONE
            if atom == MINUS_ONE_ATOM:
                exponent = _reduce_modulo_two(exponent)
                offset = try_get_int(exponent.substitute(dict.fromkeys(exponent.symbols, 0))) or 0
                factor, exponent = (-ONE) ** offset, exponent - offset
            elif atom.kind in ("base", "signed"):
                constant = exponent.constant
                offset = update_minimum(atom, exponent) if constant is None else int(constant.floor())
                factor, exponent = raise_function(atom.argument, offset, budget), exponent - offset
            elif atom.kind == "gamma" and (count := try_get_int(exponent)) is not None:
                offset = update_minimum(None, atom.argument)
                atom = Atom("gamma", atom.argument - offset)
                factor = raise_function(compute_rising_factorial(atom.argument, offset, budget), count, budget)
            reduced *= Term(factor, {atom: exponent})
        key = frozenset(reduced.powers.items())
        previous = collected.get(key)
        collected[key] = Term(previous.coefficient + reduced.coefficient, previous.powers) if previous else reduced
    return [term for term in collected.values() if term.coefficient]


def _reduce_modulo_two(exponent: RationalFunction) -> RationalFunction:
    """Return the polynomial `exponent`, which has integer coefficients, with each coefficient reduced modulo 2."""
    terms = get_polynomial_terms(exponent.numerator)
    if not exponent.denominator.is_one() or any(c.q != 1 for c in terms.values()):
        raise UndecidedError(f"the exponent {exponent} of -1 is not an integer polynomial")
    return RationalFunction(exponent.numerator.context().from_dict({key: 1 for key, c in terms.items() if c.p % 2}))
