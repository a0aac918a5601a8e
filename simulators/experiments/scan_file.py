"""The files of a scan: a CSV file of finished rows, and a `.partial` JSON file of checkpoints of the others.

Each update rereads the files under a file lock, so several scans can share them.
"""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypedDict

import numpy as np
from filelock import FileLock, Timeout

from reptheory.errors import InputError, RunError, quote_value
from simulators.csv_io.cell_parser import is_numeric_cell, parse_cell
from simulators.csv_io.csv_table import CsvTable, TableRow, normalise_label, read_csv_table, validate_unique_columns
from simulators.experiments.variance_estimator import RowEstimate, ScanFields, VarianceAccumulator
from simulators.sample_statistics import MomentAccumulator

FORMAT_VERSION = 1
_LOCK_TIMEOUT_SECONDS = 120
_TEXT_COLUMNS = ("postselect", "init", "target", "loss_function")
_DEFAULT_LOSS_FUNCTION = "bhattacharyya"  # of a file or a row that names none


class _SerialisedAccumulator(TypedDict):
    """A `VarianceAccumulator` as it is stored in format version 1."""

    samples: int
    mean: list[float]
    scatter: float
    y_scatter: float
    y_freedom: int


def format_row_name(key: ScanFields) -> str:
    """Return the name under which the row with this `key` is stored."""
    return ",".join(map(str, key.values()))


class ScanFile:
    """The stored results of one scan. Every row includes the settings and the format version."""

    def __init__(self, path: Path, key_names: list[str], settings: ScanFields) -> None:
        self.path = path.resolve()
        self._checkpoint_path = self.path.with_name(f"{self.path.name}.partial")
        self._key_names = key_names
        self._settings = settings | {"format_version": FORMAT_VERSION}
        self._columns = [*key_names, *RowEstimate._fields, *self._settings]
        self._parsed_row_cache: dict[tuple[str, ...], tuple[str, RowEstimate]] = {}  # each save rereads all rows

    def read_finished_rows(self) -> dict[str, RowEstimate]:
        """Return the estimates in the CSV file, keyed by row name."""
        return self._parse_estimates(self._read_table())

    def read_checkpoints(self) -> dict[str, VarianceAccumulator]:
        """Return the accumulators of the unfinished rows, keyed by row name."""
        try:
            stored = json.loads(self._checkpoint_path.read_bytes())
            settings = dict(stored["settings"])
            checkpoints = {
                name: _deserialise_accumulator(accumulator) for name, accumulator in dict(stored["tallies"]).items()
            }
        except FileNotFoundError:
            return {}
        except ValueError, TypeError, KeyError:
            raise _make_file_error(self._checkpoint_path, "is not a valid checkpoint of a scan", "remove it") from None
        self._validate_settings(
            self._checkpoint_path, TableRow(1, {name: str(value) for name, value in settings.items()})
        )
        return checkpoints

    def validate_writable(self) -> None:
        """Raise InputError if the results could not be saved. Call this before sampling."""
        if not (self.path.parent.is_dir() and os.access(self.path.parent, os.W_OK)):
            raise InputError(
                f"The directory of {str(self.path)!r} does not exist or is read-only. Choose another `out`."
            )
        if self.path.exists() and not os.access(self.path, os.W_OK):
            raise InputError(f"{self.path.name} is read-only. Allow writing to it, or choose another `out`.")

    def save_checkpoint(self, key: ScanFields, accumulator: VarianceAccumulator) -> None:
        """Store `accumulator` as the checkpoint of the row `key`, unless that row is finished."""
        with self._acquire_lock():
            if format_row_name(key) not in self.read_finished_rows():
                self._write_checkpoints(self.read_checkpoints() | {format_row_name(key): accumulator})

    def save_finished_row(self, key: ScanFields, estimate: RowEstimate) -> None:
        """Append the row `key` in the file's own dialect, unless another scan has, and delete its checkpoint."""
        with self._acquire_lock():
            sheet, checkpoints = self._read_table(), self.read_checkpoints()
            if format_row_name(key) not in self._parse_estimates(sheet):
                values = key | estimate._asdict() | self._settings
                decimal_separator = "," if any("," in row["variance"] for row in sheet.rows) else "."
                cells = [str(values.get(column, "")).replace(".", decimal_separator) for column in sheet.columns]
                _write_atomically(self.path, sheet.encode_with_row(cells))
            checkpoints.pop(format_row_name(key), None)
            self._write_checkpoints(checkpoints)

    def _read_table(self) -> CsvTable:
        """Read the CSV file and validate its header. A missing or empty file gives a table without rows."""
        if not self.path.exists() or not self.path.stat().st_size:
            return CsvTable(self._columns, [], ",".join(self._columns))

        def is_header(columns: Collection[str]) -> bool:
            return len(set(columns) & set(self._columns)) > len(self._columns) / 2

        if (sheet := read_csv_table(self.path, is_header)) is None:
            raise _make_file_error(
                self.path, "is not a scan of this kind", f"give it the header {','.join(self._columns)}"
            )
        for row in sheet.rows if "loss_function" in (*sheet.columns, *self._settings) else ():
            if not self._is_annotation(row):
                self._validate_loss_function(self.path, row)
        if missing := [name for name in self._columns if name not in sheet.columns]:
            raise _make_file_error(
                self.path, f"has no column {missing[0]}, so it is not a scan of this kind", "restore that column"
            )
        validate_unique_columns(sheet.columns, self._columns)
        return sheet

    def _parse_estimates(self, sheet: CsvTable) -> dict[str, RowEstimate]:
        """Return the estimates in the CSV table by row name. Raise InputError if duplicate rows differ."""
        estimates: dict[str, RowEstimate] = {}
        for row in sheet.rows:
            cells = tuple(row[name] for name in self._columns)
            if cells not in self._parsed_row_cache:
                if self._is_annotation(row):
                    continue
                self._parsed_row_cache[cells] = self._parse_row(row)
            name, estimate = self._parsed_row_cache[cells]
            if estimates.setdefault(name, estimate) != estimate:
                raise _make_file_error(
                    self.path, f"has {name} again in row {row.number}, with other numbers", "remove one"
                )
        return estimates

    def _parse_row(self, row: TableRow) -> tuple[str, RowEstimate]:
        self._validate_settings(self.path, row)
        name = format_row_name({column: self._parse_value(row, column) for column in self._key_names})
        return name, RowEstimate(*(float(self._parse_value(row, column)) for column in RowEstimate._fields))

    def _is_annotation(self, row: TableRow) -> bool:
        """Return whether `row` is a note or a total that a user added."""
        is_note = not any(is_numeric_cell(row[name]) for name in self._columns)
        return is_note or row.find_summary_label(self._key_names) is not None

    def _parse_value(self, row: TableRow, column: str) -> str | int | float:
        """Return the value of a cell, in any notation that a spreadsheet program may have rewritten it to."""
        cell, location = row[column], f"In row {row.number} of {self.path.name}, {column}"
        if cell and column in _TEXT_COLUMNS:
            return normalise_label(cell)
        if cell.isascii() and cell.isdigit() and len(cell) < 1000:
            return int(cell)  # a seed may have more digits than a float
        number = float(parse_cell(cell, location).value)
        if not 0 <= number < np.inf:
            raise InputError(
                f"{location} is {quote_value(cell)}, but it must be finite and nonnegative. Fix or remove that row."
            )
        return int(number) if number.is_integer() else number

    def _validate_settings(self, path: Path, row: TableRow) -> None:
        """Raise InputError if `row`, from the file `path`, has other settings than this scan."""
        self._validate_loss_function(path, row)
        for name, value in self._settings.items():
            ungrouped = re.sub(r"[,.'\s](?=[0-9]{3}\b)", "", row[name])  # 3,000 samples
            if str(value) not in (row[name], ungrouped) and self._parse_value(row, name) != value:
                raise _make_file_error(
                    path, f"was made with {name} {row[name]}, and this scan has {value}", "match its settings"
                )

    def _validate_loss_function(self, path: Path, row: TableRow) -> None:
        stored = normalise_label(row["loss_function"]) or _DEFAULT_LOSS_FUNCTION
        if stored != (expected := self._settings.get("loss_function", _DEFAULT_LOSS_FUNCTION)):
            raise _make_file_error(
                path, f"was made with loss_function {stored}, and this scan has {expected}", "match its settings"
            )

    def _write_checkpoints(self, checkpoints: dict[str, VarianceAccumulator]) -> None:
        """Write the `.partial` file, or delete it if `checkpoints` is empty."""
        if not checkpoints:
            self._checkpoint_path.unlink(missing_ok=True)
            return
        settings = {name: str(value) for name, value in self._settings.items()}
        stored = {
            "settings": settings,
            "tallies": {name: _serialise_accumulator(accumulator) for name, accumulator in checkpoints.items()},
        }
        _write_atomically(self._checkpoint_path, json.dumps(stored).encode())

    @contextmanager
    def _acquire_lock(self) -> Iterator[None]:
        lock_path = self.path.with_name(f".{self.path.name}.lock")
        try:
            with FileLock(lock_path, timeout=_LOCK_TIMEOUT_SECONDS):
                try:
                    yield
                finally:
                    with suppress(OSError):  # a waiting scan detects the deleted lock file and recreates it
                        lock_path.unlink()
        except Timeout:
            raise RunError(
                f"Another scan has kept {self.path.name} locked for {_LOCK_TIMEOUT_SECONDS} s. Resume or terminate it."
            ) from None


def _serialise_accumulator(accumulator: VarianceAccumulator) -> _SerialisedAccumulator:
    return _SerialisedAccumulator(
        samples=accumulator.sample_count,
        mean=np.asarray(accumulator.gradient_moments.mean).tolist(),
        scatter=accumulator.gradient_moments.central_sums[2],
        y_scatter=accumulator.y_sum_of_squares,
        y_freedom=accumulator.y_degrees_of_freedom,
    )


def _deserialise_accumulator(stored: _SerialisedAccumulator) -> VarianceAccumulator:
    gradient_moments = MomentAccumulator(
        int(stored["samples"]), np.array(stored["mean"], dtype=float), {2: float(stored["scatter"])}
    )
    return VarianceAccumulator(gradient_moments, float(stored["y_scatter"]), int(stored["y_freedom"]))


def _make_file_error(path: Path, reason: str, hint: str) -> InputError:
    return InputError(f"{path.name} {reason}. It was left as it is: choose another `out`, or {hint}.")


def _write_atomically(path: Path, contents: bytes) -> None:
    """Replace the file `path`, with its permissions preserved, so that a crash leaves the old or the new contents."""
    temporary_path = path.with_name(f".{path.name}.tmp")  # unique under the lock; replaces a killed run's file
    try:
        temporary_path.unlink(missing_ok=True)
        with temporary_path.open("xb") as file:
            if path.exists():
                shutil.copymode(path, temporary_path)
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
