"""Reading and decoding of input text files of unknown encoding."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from reptheory.errors import InputError, quote_value, validate_size
from reptheory.limits import MAX_INPUT_CHARACTERS

if TYPE_CHECKING:
    from bs4 import UnicodeDammit

# Without a byte order mark, the first encoding that succeeds is used. Statistical detection fails on short files, even
# in valid UTF-8. Latin-1 decodes any bytes, and encodes them unchanged when the file is written.
_ENCODINGS = ("utf-8", "windows-1252", "latin-1")


def decode_text(data: bytes) -> UnicodeDammit:
    """Decode `data`. The result has the text as `unicode_markup` and the detected `original_encoding`."""
    from bs4 import UnicodeDammit
    from bs4.dammit import EncodingDetector

    is_empty = not EncodingDetector.strip_byte_order_mark(data)[0]  # bs4 logs empty bytes as a decoding failure
    return UnicodeDammit("" if is_empty else data, user_encodings=_ENCODINGS)  # type: ignore[arg-type]


def read_text_file(path: Path, size_hint: str) -> str:
    """Return the decoded text of the file at `path`. `size_hint` ends the error for a file that is too large."""
    try:
        validate_size(path.stat().st_size, 2 * MAX_INPUT_CHARACTERS, f"The bytes in {path.name}", size_hint)
        return decode_text(path.read_bytes()).unicode_markup or ""
    except OSError as error:
        raise InputError(f"Cannot read the file {quote_value(path)}: {error.strerror}. Check its path.") from None
