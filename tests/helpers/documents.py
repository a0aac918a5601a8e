"""Checking of small documents that a test writes."""

import reptheory as rt


def check_body(directory, body, preamble="", **options):
    """Check a LaTeX document whose `preamble` is on line 1, and whose `body` starts on line 2."""
    path = directory / "paper.tex"
    path.write_text(f"\\documentclass{{article}}{preamble}\\begin{{document}}\n{body}\n\\end{{document}}\n")
    return rt.certify(file=path, **options)


def get_statuses(steps):
    return " ".join(step.status for step in steps)
