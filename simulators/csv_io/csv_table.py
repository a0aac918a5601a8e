"""CSV files with a detected encoding, separator and header line, which may follow title lines."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from reptheory.errors import InputError, validate_size
from reptheory.limits import MAX_CSV_FILE_BYTES, MAX_CSV_TITLE_LINES
from reptheory.parsing.text_files import decode_text

_SEPARATORS = ",;\t| "
_INVISIBLE_CHARACTERS = re.compile(r"\x1b\[[0-9;]*m|[\0\u200b\ufeff]")  # includes ANSI colour codes
_MISSING_VALUE = re.compile(r"|-|nan|<?na>?|#?n/a|#[a-z/0]+[!?]")
_SUMMARY_LABEL = re.compile(r"(.* )?(sub-?)?totals?|sum|mean|average")


@dataclass(frozen=True)
class TableRow:
    """The cells of one row, keyed by column name. A missing column reads as an empty string."""

    number: int
    """The 1-based row number that error messages show."""
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def describe_location(self, column: str) -> str:
        """Return the start of an error message about this row's cell in `column`."""
        return f"In row {self.number}, {column}"

    def find_summary_label(self, columns: Collection[str]) -> str | None:
        """Return the label Total, Mean or similar from the first cell or from one of `columns`, or None."""
        first_cell = next(iter(self.cells.values()), "")
        words = (normalise_label(cell) for cell in (first_cell, *(self[name] for name in columns)) if cell)
        return next((word for word in words if _SUMMARY_LABEL.fullmatch(word)), None)


@dataclass(frozen=True)
class CsvTable:
    """The rows of a CSV file, with the text and the dialect that are needed to append a row."""

    columns: list[str]
    rows: list[TableRow]
    text: str
    separator: str = ","
    encoding: str = "utf-8"
    byte_order_mark: bytes = b""

    def encode_with_row(self, cells: Sequence[str]) -> bytes:
        """Return the file's bytes with `cells` appended as a row. Only trailing empty rows are removed."""
        newline = match[0] if (match := re.search(r"\r\n?|\n", self.text)) else "\n"
        lines = io.StringIO(self.text, newline="").readlines()
        while not lines[-1].replace(self.separator, "").strip():
            lines.pop()
        buffer = io.StringIO()
        buffer.write("".join(lines).rstrip("\r\n") + newline)
        quoting: Final = csv.QUOTE_ALL if self.separator == " " else csv.QUOTE_MINIMAL  # keeps blank cells
        csv.writer(buffer, delimiter=self.separator, lineterminator=newline, quoting=quoting).writerow(cells)
        return self.byte_order_mark + buffer.getvalue().encode(self.encoding)


def read_csv_table(path: Path, is_header: Callable[[Collection[str]], bool]) -> CsvTable | None:
    """Read the rows below the first line that satisfies `is_header` for some separator, or return None if none does."""
    validate_size(
        path.stat().st_size, MAX_CSV_FILE_BYTES, f"The bytes in {path.name}", "Keep only the columns that you need."
    )
    data = path.read_bytes()
    decoded = decode_text(data)
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    lines = io.StringIO(text, newline="").readlines()
    try:
        for line_index, line in enumerate(lines[:MAX_CSV_TITLE_LINES]):
            for separator in _SEPARATORS:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                if is_header(columns := [normalise_column_name(cell) for cell in cells]):
                    rows = _parse_rows(columns, lines, line_index + 1, separator)
                    return CsvTable(columns, rows, text, separator, encoding, data.removesuffix(decoded.markup))
    except csv.Error as error:
        raise InputError(f"{path.name} cannot be read as CSV: {error}. Save it again as CSV UTF-8.") from None
    return None


def validate_unique_columns(columns: Sequence[str], used_columns: Collection[str]) -> None:
    """Raise InputError if one of `used_columns` occurs more than once in the header `columns`."""
    for name in used_columns:
        if columns.count(name) > 1:
            raise InputError(f"The header has two columns named {name}. Rename or remove one.")


def normalise_column_name(text: object) -> str:
    """Return a heading in canonical form: `Standard error` becomes `standard_error`."""
    return re.sub(r"[\s-]+", "_", normalise_label(str(text)))


def normalise_label(text: str) -> str:
    """Normalise the case, whitespace and Unicode form of `text`, and remove a trailing full stop or colon."""
    visible = unicodedata.normalize("NFKC", _INVISIBLE_CHARACTERS.sub("", text))
    return " ".join(visible.casefold().split()).rstrip(".:")


def is_blank_cell(text: str) -> bool:
    """Return whether `text` is empty or a missing-value marker such as NaN or #N/A."""
    return bool(_MISSING_VALUE.fullmatch(normalise_label(text)))


def _parse_rows(columns: list[str], lines: list[str], start_index: int, separator: str) -> list[TableRow]:
    """Parse `lines` from `start_index`, skipping blank rows, comments and repeated headers."""
    rows = []
    reader = csv.reader(lines[start_index:], delimiter=separator, skipinitialspace=True)
    for cells in reader:
        row_number = start_index + reader.line_num
        if not "".join(cells).strip() or re.match(r"#(?![A-Z/0]+[!?]|N/A)", cells[0]):  # #REF! is not a comment
            continue
        if normalise_column_name(cells[0]) == columns[0] and list(map(normalise_column_name, cells)) == columns:
            continue
        if "".join(cells[len(columns) :]).strip():
            raise InputError(
                f"Row {row_number} has {len(cells)} cells, but the header has {len(columns)}. Name every column. If a"
                " number has a decimal comma, use a point, or separate the cells with semicolons."
            )
        rows.append(TableRow(row_number, {name: cell.strip() for name, cell in zip(columns, cells, strict=False)}))
    return rows
