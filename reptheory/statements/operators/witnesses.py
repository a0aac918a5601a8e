"""The search for concrete operators that refute a relation.

The candidates are linear combinations of the identity and the highest-weight vector adag0^j a1^j of
component j. For fermions that vector is adag0*a1*adag2*a3*..., with j such pairs.
"""

from collections.abc import Iterator, Mapping
from itertools import islice, product
from math import prod
from typing import NamedTuple

from flint import fmpq

from reptheory.exact.domains import factorial
from reptheory.exact.surd import IMAGINARY, ONE, ZERO, Surd
from reptheory.model.statistics import BOSONS, FERMIONS, Statistics
from reptheory.proofs.certificates import format_sympy_syntax
from reptheory.proofs.point_evaluation import compute_constant_sign, substitute_surd_with_budget
from reptheory.proofs.regions import ALLOWED_SIGNS
from reptheory.proofs.step_budget import StepBudget
from reptheory.proofs.verdicts import Comparison
from reptheory.statements.operators.sector_expressions import (
    COMPONENT_INDEX_NAME,
    OperatorVariable,
    SectorExpression,
    substitute_term,
)

type SamplePoint = dict[str, int | fmpq]
_TRIAL_MAGNITUDES = [fmpq(*x) for x in ((2, 1), (1, 2), (10, 1), (1, 10), (1000, 1), (1, 1000), (10**9, 1))]
_TRIAL_COEFFICIENTS = [
    ZERO,
    ONE,
    -ONE,
    IMAGINARY,
    -IMAGINARY,
    *(Surd.from_value(sign * x) for x in _TRIAL_MAGNITUDES for sign in (1, -1)),
]
_MAX_ASSIGNMENTS = 600


class ConcreteOperator(NamedTuple):
    """identity_coefficient * 1 + highest_weight_coefficient * adag0^j a1^j. A scalar has only the first term."""

    identity_coefficient: Surd
    highest_weight_coefficient: Surd
    j: int
    statistics: Statistics = BOSONS

    def __str__(self) -> str:
        if self.j == 1 or self.statistics == FERMIONS:
            word = "*".join(f"adag{2 * i}*a{2 * i + 1}" for i in range(self.j))
        else:
            word = f"adag0^{self.j}*a1^{self.j}"
        terms = (
            [format_sympy_syntax(self.identity_coefficient)]
            if self.identity_coefficient or not self.highest_weight_coefficient
            else []
        )
        if self.highest_weight_coefficient:
            coefficient = format_sympy_syntax(self.highest_weight_coefficient)
            terms.append(
                word
                if coefficient == "1"
                else f"({coefficient})*{word}"
                if " " in coefficient
                else f"{coefficient}*{word}"
            )
        return " + ".join(terms).replace("+ -", "- ")


class OperatorWitness(NamedTuple):
    """Operators at which a relation fails, with the values of its two sides."""

    operators: dict[str, ConcreteOperator]
    left: ConcreteOperator
    right: ConcreteOperator


def find_witness(
    left: SectorExpression,
    relation: Comparison,
    right: SectorExpression,
    point: SamplePoint,
    j: int,
    budget: StepBudget,
) -> OperatorWitness | None:
    """Return operators in the components 0 and `j` at which `left relation right` fails at `point`, or None."""
    try:
        sides = [_ExpressionAtPoint(side, point, j, budget) for side in (left, right)]
    except ZeroDivisionError:
        return None
    names = sorted(left.variable_names | right.variable_names)
    has_traces = any(monomial.traces for side in (left, right) for monomial in side.terms)
    for operators in islice(_iter_assignments(names, j, has_traces=has_traces), _MAX_ASSIGNMENTS):
        budget.charge(10)
        values = [side.evaluate(operators) for side in sides]
        if _is_violated(values[0], relation, values[1]):
            operators = {name: x._replace(statistics=left.statistics) for name, x in operators.items()}
            return OperatorWitness(operators, *(x._replace(statistics=left.statistics) for x in values))
    return None


def _iter_assignments(names: list[str], j: int, *, has_traces: bool) -> Iterator[dict[str, ConcreteOperator]]:
    """Yield assignments of candidate operators to `names`, the simplest first."""
    candidates = [ConcreteOperator(ZERO, x, j) if j else ConcreteOperator(x, ZERO, j) for x in _TRIAL_COEFFICIENTS]
    if j and has_traces:
        candidates[2:2] = [ConcreteOperator(x, y, j) for x, y in ((ONE, ZERO), (ONE, ONE), (IMAGINARY, ONE))]
    for max_index in range(len(candidates)):
        for indices in product(range(max_index + 1), repeat=len(names)):
            if max(indices, default=0) == max_index:
                yield {name: candidates[index] for name, index in zip(names, indices, strict=True)}


def _is_violated(left: ConcreteOperator, relation: Comparison, right: ConcreteOperator) -> bool:
    """Return whether `left relation right` is certainly false."""
    differences = [
        left.identity_coefficient - right.identity_coefficient,
        left.highest_weight_coefficient - right.highest_weight_coefficient,
    ]
    if relation != "==":
        are_sides_real = left.identity_coefficient.is_real and right.identity_coefficient.is_real
        return are_sides_real and compute_constant_sign(differences[0]) not in {None, *ALLOWED_SIGNS[relation]}
    real_parts = (
        x
        for difference in differences
        for x in (difference + difference.conjugate(), (difference - difference.conjugate()) * IMAGINARY)
    )
    return any(map(compute_constant_sign, real_parts))


class _ExpressionAtPoint:
    """A sector expression with numbers for its symbols, as a function of operators in the components 0 and j."""

    def __init__(self, expression: SectorExpression, point: SamplePoint, j: int, budget: StepBudget) -> None:
        m, n = point["m"], point["n"]
        self.j, dual_pair = j, expression.statistics.dual_pair
        self.is_operator = expression.photons is not None
        self.dimension = dual_pair.compute_sector_dimension(m, n)
        values: SamplePoint = {**point, COMPONENT_INDEX_NAME: j}
        terms = [
            *expression.extract_trivial_component().terms.items(),
            *(term for term in expression.terms.items() if j and term[0].projections),
        ]
        self.terms = []
        for monomial, c in terms:
            if substitute_term((monomial, ONE), values):
                if not monomial.projections:
                    scale = ONE
                elif self.is_operator:  # R multiplies adag0^j a1^j on N photons by N + 1 - j
                    scale = Surd.from_value(
                        factorial(expression.sector_photons.substitute(point) - j) / factorial(n - j)
                    )
                else:  # the squared Hilbert-Schmidt norm of adag0^j a1^j
                    primitive_norm = factorial(j, 2) if expression.statistics == BOSONS else 1
                    scale = Surd.from_value(primitive_norm * dual_pair.compute_raising_norm(j, m, n))
                self.terms.append((monomial, substitute_surd_with_budget(c, values, budget) * scale))

    def evaluate(self, operators: Mapping[str, ConcreteOperator]) -> ConcreteOperator:
        """Return the value of the expression at `operators`, which are keyed by variable name."""

        def conjugate_if_needed(variable: OperatorVariable, number: Surd) -> Surd:
            return number.conjugate() if variable.conjugated else number

        identity = highest_weight = ZERO
        for monomial, c in self.terms:
            traces = (
                conjugate_if_needed(x, operators[x.name].identity_coefficient * self.dimension) for x in monomial.traces
            )
            projections = (
                conjugate_if_needed(x, operators[x.name].highest_weight_coefficient) for x in monomial.projections
            )
            term = prod((*traces, *projections), start=c)
            if monomial.projections and self.is_operator:
                highest_weight += term
            else:
                identity += term
        return ConcreteOperator(identity, highest_weight, self.j)
