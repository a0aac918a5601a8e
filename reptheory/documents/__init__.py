"""Checking of whole LaTeX and Markdown documents: macro expansion, equation layout, definitions and reports."""
