"""Proof steps and telescoping certificates: their verification, and their export as JSON data.

This module does no search, so a fault in the search cannot make an invalid certificate pass.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from reptheory.exact.domains import Scalar
from reptheory.exact.expression_printing import PlainPrinter
from reptheory.exact.hypergeometric_sums import ExactValue, sum_pairwise
from reptheory.exact.rational_functions import RationalFunction
from reptheory.exact.sympy_conversion import to_plain_sympy
from reptheory.proofs.cones import Cone, LatticeVector
from reptheory.proofs.gamma_sums import GammaSum
from reptheory.proofs.gamma_terms import estimate_operation_cost, shift_rational_function
from reptheory.proofs.step_budget import StepBudget

type JsonData = str | int | list[JsonData] | Mapping[str, JsonData] | None
CERTIFICATE_FORMAT_VERSION = 2


def format_sympy_syntax(value: Scalar) -> str:
    """Return `value` as text in SymPy's syntax."""
    expression = to_plain_sympy(value)
    try:
        return str(expression)
    except ValueError:  # Python does not print an integer of over 4,300 digits
        return PlainPrinter().doprint(expression)


@dataclass(frozen=True)
class TelescopingCertificate:
    """The equation sum_i coefficients[i] F(x + i shift, k) = G(x, k + 1) - G(x, k), with G = certificate * F."""

    gamma_sum: GammaSum
    """The summand F with its limits."""
    index: str
    shift: LatticeVector
    coefficients: list[RationalFunction]
    certificate: RationalFunction

    def is_valid(self, budget: StepBudget) -> bool:
        """Return whether the equation, divided by F, is an identity of rational functions."""
        if not self.coefficients[-1] or any(
            not a.denominator.is_one() or self.index in a.symbols for a in self.coefficients
        ):
            return False
        term, index_shift = self.gamma_sum.term, {self.index: 1}
        budget.charge((len(self.coefficients) + 2) * estimate_operation_cost(self.certificate))
        left_side = sum_pairwise(
            [a * term.compute_shift_ratio(self.shift, i, budget) for i, a in enumerate(self.coefficients)]
        )
        return (
            left_side
            == shift_rational_function(self.certificate, index_shift) * term.compute_shift_ratio(index_shift, 1, budget)
            - self.certificate
        )

    def to_json_data(self) -> dict[str, JsonData]:
        """Return the certificate as JSON data, with formulas in SymPy's syntax."""
        return {
            "summand": format_sympy_syntax(self.gamma_sum.term.to_exact()),
            "index": self.index,
            "limits": [str(self.gamma_sum.lower), str(self.gamma_sum.upper)],
            "step": {name: entry for name, entry in self.shift.items() if entry},
            "recurrence": [format_sympy_syntax(a) for a in self.coefficients],
            "certificate": format_sympy_syntax(self.certificate),
        }


@dataclass(frozen=True)
class ProofStep:
    """One claim of a proof: `value relation 0` on `cone`. It may depend on the steps before it."""

    method: str
    value: ExactValue
    relation: str
    """The relation between `value` and 0."""
    cone: Cone
    certificates: tuple[TelescopingCertificate, ...] = ()
    """The equations that eliminate the sums, in the order in which their operators are applied."""
    boundary_terms: tuple[GammaSum, ...] = ()
    """The single terms that remain after the operators are applied. Their limits add up to 0."""
    base_cases: tuple[Cone, ...] = ()
    """The cones proved separately: the initial values, and the points that the recurrence does not determine."""
    shift: LatticeVector | None = None
    growth_factor: RationalFunction | None = None
    """For an inequality, the positive r with value(x + shift) >= r value(x)."""
    sums: tuple[GammaSum, ...] = ()
    """The sums of the value in terms of Gamma functions, before any operator is applied."""
    reduced_value: ExactValue | None = None
    """A rewriting of `value`, or of its image under `operator`, that earlier steps prove to be 0."""
    operator: tuple[RationalFunction, ...] = ()
    """The coefficients of value(x), value(x + shift), ... in `reduced_value`."""

    def to_json_data(self) -> dict[str, JsonData]:
        """Return the step as JSON data, without its empty fields."""
        fields: dict[str, JsonData] = {
            "claim": f"{format_sympy_syntax(self.value)} {self.relation} 0",
            "where": str(self.cone),
            "method": self.method,
            "sums": [
                {"summand": format_sympy_syntax(x.term.to_exact()), "limits": [str(x.lower), str(x.upper)]}
                for x in self.sums
            ],
            "telescoping": [x.to_json_data() for x in self.certificates],
            "boundary_terms": [
                {"term": format_sympy_syntax(x.term.to_exact()), "at": str(x.lower)} for x in self.boundary_terms
            ],
            "step": {name: x for name, x in (self.shift or {}).items() if x},
            "factor": None if self.growth_factor is None else format_sympy_syntax(self.growth_factor),
            "operator": [format_sympy_syntax(a) for a in self.operator],
            "reduces_to": None if self.reduced_value is None else format_sympy_syntax(self.reduced_value),
            "initial_values": [str(cone) for cone in self.base_cases],
        }
        return {key: field_value for key, field_value in fields.items() if field_value}

    def __str__(self) -> str:
        return "\n".join(
            _format_json_lines({key: field_value for key, field_value in self.to_json_data().items() if key != "sums"})
        )


@dataclass(frozen=True)
class AnalyticStep:
    """One claim of a proof by the methods of `reptheory.proofs.analysis`. It may depend on the steps before it."""

    method: str
    claim: str
    domain: str
    theorems: tuple[str, ...] = ()
    """The textbook theorems that the step assumes."""

    def to_json_data(self) -> dict[str, JsonData]:
        """Return the step as JSON data. The key `theorems` marks it as analytic, so it is present even if empty."""
        return {"claim": self.claim, "where": self.domain, "method": self.method, "theorems": [*self.theorems]}

    def __str__(self) -> str:
        return "\n".join(_format_json_lines({key: value for key, value in self.to_json_data().items() if value}))


def _format_json_lines(data: Mapping[str, JsonData]) -> list[str]:
    """Return `data` as lines of the form "label: value", with nested records indented."""
    lines = []
    for key, value in data.items():
        label = key.replace("_", " ")
        if isinstance(value, list) and isinstance(value[0], Mapping):
            lines += [
                f"{label}:",
                *(f"  {line}" for item in value if isinstance(item, Mapping) for line in _format_json_lines(item)),
            ]
        elif isinstance(value, Mapping):
            lines.append(f"{label}: " + ", ".join(f"{name} by {entry}" for name, entry in value.items()))
        else:
            lines.append(f"{label}: {'; '.join(map(str, value)) if isinstance(value, list) else value}")
    return lines
