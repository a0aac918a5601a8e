"""Conversion of CSV files, results, pandas frames and lists of dicts into rows of text."""

import math
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path

import sympy

from reptheory.errors import InputError, quote_value
from reptheory.rendering.number_formatting import decimal_text
from simulators.csv_io.csv_table import TableRow, normalise_column_name, read_csv_table


def load_rows(source: object, is_header: Callable[[Collection[str]], bool]) -> tuple[list[str], list[TableRow]]:
    """Return the column names and the rows of `source`. `is_header` recognises the header line of a CSV file."""
    if isinstance(source, str | os.PathLike):
        sheet = read_csv_table(Path(source), is_header)
        return (sheet.columns, sheet.rows) if sheet else ([], [])
    rows = [
        TableRow(number, {normalise_column_name(name): _format_cell(value) for name, value in record.items()})
        for number, record in enumerate(_convert_to_records(source), 1)
    ]
    return list(dict.fromkeys(name for row in rows for name in row.cells)), rows


def _convert_to_records(source: object) -> list[Mapping[object, object]]:
    """Return a result, a pandas frame or an iterable of mappings as a list of mappings."""
    if hasattr(source, "reset_index") and hasattr(source, "index"):  # pandas, where the size may be the index
        frame = source.reset_index(drop=any(name in getattr(source, "columns", ()) for name in source.index.names))
        records = frame.astype(object).where(frame.notna(), None).to_dict("records")
    else:
        records = source.records() if hasattr(source, "records") else source
    if isinstance(records, Iterable):
        records = list(records)
        if all(isinstance(record, Mapping) for record in records):
            return records
    raise InputError(
        f"Cannot fit {quote_value(source)}. Give a CSV file, a scan, a table, a pandas frame or a list of dicts."
    )


def _format_cell(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, sympy.Expr) and value.is_number and value.is_real:
        return decimal_text(value, 20)
    return str(value).strip()
