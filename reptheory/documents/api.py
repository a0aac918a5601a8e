"""The entry point that checks a file, which is a LaTeX document, a Markdown document or a derivation."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from reptheory.documents.document_checker import DocumentChecker
from reptheory.documents.document_results import DocumentVerdicts
from reptheory.documents.document_structure import Directive, DocumentStructure, parse_document
from reptheory.documents.file_types import is_markdown, is_whole_latex_document
from reptheory.documents.markdown_source import convert_markdown
from reptheory.documents.step_checker import DocumentContext
from reptheory.errors import InputError, format_option_name
from reptheory.rendering.progress import create_progress_bar
from reptheory.statements.api import parse_max_photons
from reptheory.statements.statement_results import Verdicts


def read_document(path: Path, text: str, check_derivation: Callable[[], Verdicts]) -> DocumentStructure | Verdicts:
    r"""Return the structure of `text`, read from `path`, or the result of `check_derivation` if it is a derivation.

    A file with `\documentclass` is a document. So is one with the suffix of LaTeX or Markdown, unless it has no
    displayed equation, or the text between its equations is a valid derivation.
    """
    if is_whole_latex_document(path, text):
        return parse_document(path, text)
    structure = parse_document(path, convert_markdown(text) if is_markdown(path) else text)
    has_directive = any(isinstance(item, Directive) for item in structure.items)
    if not structure.items:
        try:
            return check_derivation()
        except InputError as error:
            raise type(error)(f"{path} has no displayed equation, so it is read as a derivation. {error}") from None
    if not has_directive and re.search(r"[=<>]|\\[lg]e|assum|real|integer", structure.prose):
        with suppress(InputError):
            return check_derivation()
    return structure


def check_document(
    path: Path,
    structure: DocumentStructure,
    assume: object,
    max_photons: object,
    options: Mapping[str, object],
    *,
    progress: bool = False,
) -> DocumentVerdicts:
    """Give each step of each displayed equation a status.

    Parameters
    ----------
    path : Path
        The main file.
    structure : DocumentStructure
        Its equations and directives.
    assume : text, SymPy relation, list or None
        The assumptions of all steps.
    max_photons : int
        If there is no proof for all n, each n up to this value is decided separately.
    options : mapping
        The problem that names such as `variance` refer to.
    progress : bool
        Whether to show a progress bar.
    """
    context = DocumentContext(options, parse_max_photons(max_photons), [assume])
    checker = DocumentChecker(context, mentions_fermions="fermion" in structure.prose.lower())
    with create_progress_bar(progress, len(structure.items), "Checking", unit="equation") as bar:
        for item in structure.items:
            checker.process_item(item)
            bar.update()
    if not checker.steps and not checker.ignored_count:
        raise InputError(f"{path} has no displayed equation. Formulas between single dollar signs are not checked.")
    if checker.unused_options:
        raise InputError(
            f"{format_option_name(min(checker.unused_options))} is given, but no equation uses it. Bind a symbol to"
            " the problem, as in '% reptheory: let V := variance'."
        )
    return DocumentVerdicts(str(path), checker.steps, checker.ignored_count)
