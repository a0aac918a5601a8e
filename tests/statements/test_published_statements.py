"""True formulas, typed as in books, papers and public notes. The data file credits the source of each."""

import csv
from pathlib import Path

import reptheory as rt
from reptheory.errors import InputError

STATEMENTS_PATH = Path(__file__).parents[1] / "data" / "published_statements.tsv"


def get_statuses(row):
    assumptions = [text for text in (row["assumptions"], row["real"] and f"real {row['real']}") if text]
    try:
        return {step.status for step in rt.certify(row["statement"], assume=assumptions, max_photons=2)}
    except InputError:
        return {"unread"}


def test_proves_70_percent_of_published_statements_and_refutes_none():
    with STATEMENTS_PATH.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    statuses = {row["statement"]: get_statuses(row) for row in rows}
    assert len(statuses) == 43
    assert [statement for statement, status in statuses.items() if "refuted" in status] == []
    assert sum(status == {"proved"} for status in statuses.values()) >= 0.7 * len(statuses)
