"""The result for one step of a document."""

from dataclasses import dataclass, field
from typing import Literal

from reptheory.proofs.certificates import CERTIFICATE_FORMAT_VERSION, JsonData
from reptheory.rendering.document import truncate_text
from reptheory.statements.statement_results import Checked, format_scope_phrase

type StepStatus = Literal["proved", "refuted", "inconclusive", "definition", "unread"]


@dataclass(frozen=True)
class DocumentStep:
    """The status of one relation in a displayed equation.

    Attributes
    ----------
    file : str
        The file that has the step, which may be an included one.
    line : int
        The line of the relation symbol.
    label : str or None
        The label of the equation.
    source : str
        The step and its side conditions in LaTeX, with the author's macros expanded.
    status : {"proved", "refuted", "inconclusive", "definition", "unread"}
        The verdict.
    detail : str
        The counterexample, or why there is no verdict.
    read_as : str or None
        The step as it was parsed, with the definitions that it uses and the domain of each symbol.
    scope : str or None
        The domain on which the step was checked.
    checked : Checked or None
        The verdict of the prover with its certificates, if that is the status.
    """

    file: str
    line: int
    label: str | None
    source: str
    status: StepStatus
    detail: str
    read_as: str | None = None
    scope: str | None = None
    checked: Checked | None = field(default=None, compare=False, repr=False)

    def __str__(self) -> str:
        """Return one line in the `file:line: message` form of compilers."""
        label = f"[{self.label}] " if self.label else ""
        sentences = [truncate_text(self.source, 100), self.explanation]
        sentences += [f"Read as {truncate_text(self.read_as, 400)}"] if self.status == "refuted" else []
        return f"{self.file}:{self.line}: {self.status}: {label}{' -- '.join(filter(None, sentences))}"

    @property
    def statement(self) -> str:
        """The parsed relation that a certificate is about. For a step without a verdict, it is `source`."""
        return self.read_as.partition("; ")[0] if self.checked and self.read_as else self.source

    @property
    def explanation(self) -> str:
        """The scope of a proof, followed by the detail."""
        return "; ".join(filter(None, [format_scope_phrase(self.scope or "") * (self.status == "proved"), self.detail]))

    def to_record(self) -> dict[str, JsonData]:
        """Return the step as one flat row."""
        names = ("file", "line", "label", "source", "statement", "status", "scope", "detail", "read_as")
        return {name: getattr(self, name) for name in names}

    def data(self) -> dict[str, JsonData]:
        """Return the step, with the certificates of its proof, as JSON data."""
        empty: dict[str, JsonData] = {"format_version": CERTIFICATE_FORMAT_VERSION, "conventions": [], "steps": []}
        empty |= {"rests_on": "", "counterexample": None, "parsed": None}
        record = self.to_record()
        return record | (self.checked.data() if self.checked else empty) | record
