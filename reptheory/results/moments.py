"""The result type `Moments`, which adds the output formats to `MomentValues`."""

from dataclasses import dataclass

from reptheory.analysis.moment_values import MomentValues
from reptheory.model.ensembles import Matchgate, Orthogonal
from reptheory.rendering.document import Document
from reptheory.rendering.formats import Displayable
from reptheory.reports.matchgate_report import MatchgateReport
from reptheory.reports.moments_report import MomentsReport
from reptheory.reports.orthogonal_report import OrthogonalReport


@dataclass(frozen=True, repr=False)
class Moments(MomentValues, Displayable):
    """The exact moments of one problem, as returned by `moments`.

    Each quantity is a SymPy expression, computed on first access. f is the cost, s the probability that
    postselection accepts a shot, K the projector on the accepted outcomes, and D the dimension of the Fock sector.
    Equation numbers refer to arXiv:2605.11879.

    Examples
    --------
    >>> from reptheory import moments
    >>> result = moments("1,0,1,0", "n0", postselect="dual_rail")
    >>> result.mean, result.variance, result.gradient_variance, result.acceptance
    (1/5, 31/2100, 79/5040, 2/5)
    """

    @property
    def report_class(self) -> type[MomentsReport]:
        """The class of the report that renders this result."""
        if self.problem.circuit:
            from reptheory.reports.circuit_report import (
                CircuitReport,  # imported late, since it loads the circuit engine
            )

            return CircuitReport
        if isinstance(self.problem.ensemble, Orthogonal):
            return OrthogonalReport
        if isinstance(self.problem.ensemble, Matchgate):
            return MatchgateReport
        self.problem.validate_haar("This report")
        return MomentsReport

    def to_document(self) -> Document:
        """Return the problem, its moments and its components as a document."""
        return self.report_class(self).to_document()

    def data(self) -> dict[str, object]:
        """Return the problem, its moments and its components, with exact values as strings.

        Examples
        --------
        >>> from reptheory import moments
        >>> moments("1,0", "n0").data()["variance"]
        '1/12'
        """
        return self.report_class(self).data()

    def records(self) -> list[dict[str, object]]:
        """Return the moments as flat rows, with exact values as strings.

        Examples
        --------
        >>> from reptheory import moments
        >>> moments("1,0", "n0").records()[0]["variance"]
        '1/12'
        """
        return self.report_class(self).records()
