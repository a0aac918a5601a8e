"""`Lemma`: one step of a theorem with its certificates, rendered as a document or as JSON data."""

from collections.abc import Iterator
from dataclasses import dataclass

from reptheory.exact.domains import Argument, Scalar, make_symbol
from reptheory.exact.sympy_conversion import to_plain_sympy
from reptheory.model.scope import Scope, SizeBound
from reptheory.proofs.certificates import (
    CERTIFICATE_FORMAT_VERSION,
    JsonData,
    ProofStep,
    TelescopingCertificate,
    format_sympy_syntax,
)
from reptheory.proofs.regions import Region
from reptheory.proofs.verdicts import Comparison, Verdict
from reptheory.rendering.document import Block, Equation, Math, Paragraph, format_prose, to_math
from reptheory.rendering.writers.text_writer import render_plain_inline

_RELATION_SYMBOLS = {
    "==": Math("="),
    ">=": Math(">=", r"\ge"),
    "<=": Math("<=", r"\le"),
    ">": Math(">"),
    "<": Math("<"),
}


def build_region(**lower_bounds: Argument) -> Region:
    """Return the integer points at which each named symbol is at least its bound, which may contain other symbols."""
    return Region(
        Scope(tuple(SizeBound(make_symbol(name), ">=", bound) for name, bound in lower_bounds.items())), lower_bounds
    )


@dataclass(frozen=True)
class Lemma:
    """A relation between two exact values, and the prover's verdict on it."""

    description: str
    left: Scalar
    relation: Comparison
    right: Scalar
    verdict: Verdict

    def to_data(self) -> dict[str, JsonData]:
        """Return the verdict as JSON data, with the statement on each cone written as the proof steps write it."""
        claim = f"({format_sympy_syntax(self.left)}) - ({format_sympy_syntax(self.right)}) {self.relation} 0"
        cones = self.verdict.region.cones if self.verdict.status == "proved" else []
        statement: list[JsonData] = [{"claim": claim, "where": str(cone)} for cone in cones]
        header: dict[str, JsonData] = {
            "format_version": CERTIFICATE_FORMAT_VERSION,
            "says": render_plain_inline(format_prose(self.description)),
        }
        return {**header, "statement": statement, **self.verdict.data()}

    def iter_blocks(self, step_number: int) -> Iterator[Block]:
        """Yield the document blocks of step `step_number`: its description, both sides, and each certificate."""
        yield format_prose(
            f"Step {step_number}. {self.description}, for @. Written out:", str(self.verdict.region.scope)
        )
        yield Equation(_format_value(self.left) + _RELATION_SYMBOLS[self.relation] + _format_value(self.right))
        methods = dict.fromkeys(step.method for step in self.verdict.steps) or ["normal form"]
        if self.verdict.status == "proved":
            yield Paragraph(
                " ".join(
                    [f"By: {'; '.join(methods)}.", *(f"Here {convention}." for convention in self.verdict.conventions)]
                )
            )
        for step in self.verdict.steps:
            if isinstance(step, ProofStep) and step.certificates:
                yield from _iter_induction_blocks(step)


def _format_value(value: Scalar) -> Math:
    return to_math(to_plain_sympy(value))


def _iter_induction_blocks(step: ProofStep) -> Iterator[Block]:
    """Yield the blocks of a proof by telescoping: its certificates, boundary terms and initial cases."""
    yield Paragraph(f"The certificate for {step.cone}:")
    for telescoping in step.certificates:
        yield from _iter_certificate_blocks(telescoping)
    if step.boundary_terms:
        yield format_prose(
            "Summing it leaves these terms, from its boundary and the other side. Their limits add up to 0:"
        )
    else:
        yield format_prose("Summing it leaves boundary terms that cancel identically.")
    for boundary_term in step.boundary_terms:
        location = Math(f"  at {step.certificates[0].index} =", rf"\quad \text{{at }} {step.certificates[0].index} =")
        yield Equation(
            _format_value(boundary_term.term.to_exact())
            + location
            + _format_value(boundary_term.lower.to_rational_function())
        )
    if step.base_cases:
        yield Paragraph(
            f"The induction starts from, and the step is proved apart at: {'; '.join(map(str, step.base_cases))}."
        )


def _iter_certificate_blocks(telescoping: TelescopingCertificate) -> Iterator[Block]:
    """Yield the telescoping equation, followed by its summand F, its certificate Q and its coefficients a_i."""
    j, (summand, lower_limit, upper_limit) = telescoping.index, telescoping.gamma_sum
    shift = " and ".join(f"${name}$ by ${increment}$" for name, increment in telescoping.shift.items() if increment)
    equation = rf"and with $E$ moving {shift}, $\sum_i a_i E^i F" if telescoping.coefficients[1:] else "and $a_0 F"
    yield format_prose(
        f"The summand $F$ runs over ${j}$ from @ to @, {equation} = G({j}+1) - G({j})$ for $G = Q F$. Here",
        _format_value(lower_limit.to_rational_function()),
        _format_value(upper_limit.to_rational_function()),
    )
    named_values = {"F": summand.to_exact(), "Q": telescoping.certificate}
    for name, value in (named_values | {f"a_{i}": a for i, a in enumerate(telescoping.coefficients)}).items():
        yield Equation(Math(f"{name} =") + _format_value(value))
