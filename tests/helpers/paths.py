"""Directories of the repository that tests read."""

from pathlib import Path

REPOSITORY_ROOT = Path(__file__).parents[2]
DOCS_DIRECTORY = REPOSITORY_ROOT / "docs"
FORMAT_1_DIRECTORY = REPOSITORY_ROOT / "tests" / "data" / "format1"
