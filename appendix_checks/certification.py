"""The public function `certify`, which checks either users' statements or the paper's claims."""

from __future__ import annotations

from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from reptheory.documents.file_types import may_be_document
from reptheory.errors import InputError, format_option_name
from reptheory.model.problem import Problem
from reptheory.parsing.input_types import ObservableLike, StateLike
from reptheory.parsing.problem_options import ProblemOptions, list_given_options
from reptheory.parsing.text_files import read_text_file
from reptheory.statements import api
from reptheory.statements.statement_results import Verdicts

if TYPE_CHECKING:
    from appendix_checks.claims_report import Report
    from reptheory.documents.document_results import DocumentVerdicts


def certify(
    *statements: api.StatementLike,
    file: str | PathLike[str] | None = None,
    assume: api.StatementLike | None = None,
    max_photons: int | str = 12,
    dimension: api.FormulaLike | None = None,
    casimir: api.FormulaLike | None = None,
    variance: api.FormulaLike | None = None,
    gradient_variance: api.FormulaLike | None = None,
    progress: bool = False,
    state: StateLike | Problem | None = None,
    observable: ObservableLike | None = None,
    **options: Unpack[ProblemOptions],
) -> Report | Verdicts | DocumentVerdicts:
    """Prove or refute the given statements, file and formulas, or the paper's claims if none is given.

    Parameters
    ----------
    *statements : str or sympy.Basic
        Relations to check, as text or as SymPy relations.
    file : str or path, optional
        A LaTeX or Markdown document, or a derivation with one statement, definition or assumption per line.
    assume : str or sympy.Basic, optional
        The domain of the statements, such as "n >= 1".
    max_photons : int, default 12
        The largest photon number for the checks that treat each n separately.
    dimension, casimir : str or sympy.Expr, optional
        A formula in k and m for the dimension d_k, or for the Casimir eigenvalue c_k.
    variance, gradient_variance : str or sympy.Expr, optional
        A formula for Eq. (4), or for Eq. (5), of the problem.
    progress : bool, default False
        Whether to show a progress bar for the paper's claims or a document.
    state, observable, **options
        The problem that the statements and formulas refer to, as in `moments`.

    Returns
    -------
    Report, Verdicts or DocumentVerdicts
        A `Report` for the paper's claims, `DocumentVerdicts` for a document, and otherwise `Verdicts`. Each item
        has a `status`: "proved", "refuted" or "inconclusive", and in a document also "definition" or "unread".

    Raises
    ------
    InputError
        If `assume` or a problem is given without a statement, a file or a formula.

    Examples
    --------
    >>> certify("Sum(d(k), (k, 0, n)) == D^2")[0].status
    'proved'
    >>> [finding.status for finding in certify(dimension="m^2 - 1", casimir="2k^2 + 2k(m-1)")]
    ['refuted', 'proved']
    """
    problem_options = {"state": state, "observable": observable, **options}
    formula_options = {
        "dimension": dimension,
        "casimir": casimir,
        "variance": variance,
        "gradient_variance": gradient_variance,
    }
    given_formulas = {name: formula for name, formula in formula_options.items() if formula is not None}
    text = None if file is None else read_text_file(Path(file), "Split the file.")  # once, since it may be a pipe
    check_statements = partial(
        api.check_statements, statements, text, given_formulas, assume, max_photons, problem_options
    )
    if file is not None and text is not None and may_be_document(Path(file), text):
        from reptheory.documents.api import check_document, read_document  # plasTeX is slow to import

        if isinstance(content := read_document(Path(file), text, check_statements), Verdicts):
            return content
        if statements or given_formulas:
            conflict = format_option_name(next(iter(given_formulas))) if given_formulas else "A statement"
            raise InputError(f"{conflict} cannot be combined with a document in `file`. Check them separately.")
        return check_document(Path(file), content, assume, max_photons, problem_options, progress=progress)
    if statements or given_formulas or text is not None:
        return check_statements()
    if unused_options := list_given_options(problem_options) + ["assume"] * bool(assume):
        raise InputError(
            f"{format_option_name(unused_options[0])} is given, but no formula for it."
            " Add a statement, `file` or `variance`."
        )
    from appendix_checks.claims_report import build_claims_report  # the claims are slow to import

    return build_claims_report(api.parse_max_photons(max_photons), progress)
