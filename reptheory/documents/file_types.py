"""The markup language of a file. This module is separate because the document checker is slow to import."""

import re
from pathlib import Path

_LATEX_SUFFIXES = (".tex", ".ltx", ".latex")
_MARKDOWN_SUFFIXES = (".md", ".markdown", ".qmd", ".rmd")
_PREAMBLE = re.compile(r"^[^%#\n]*\\(?:documentclass|begin\s*\{document\})", re.MULTILINE)


def is_markdown(path: Path) -> bool:
    """Return whether `path` has a suffix of Markdown."""
    return path.suffix.lower() in _MARKDOWN_SUFFIXES


def is_whole_latex_document(path: Path, text: str) -> bool:
    """Return whether the file at `path`, with the contents `text`, is LaTeX with a preamble."""
    return not is_markdown(path) and bool(_PREAMBLE.search(text))


def may_be_document(path: Path, text: str) -> bool:
    """Return whether the suffix of `path` or its contents `text` indicate LaTeX or Markdown."""
    return is_markdown(path) or path.suffix.lower() in _LATEX_SUFFIXES or is_whole_latex_document(path, text)
