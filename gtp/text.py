"""Users' text: sentences, and the files that hold them."""

import io
import itertools
import json
import logging
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from gtpsearch.gtp.errors import InputError

MAX_SENTENCE_CHARACTERS = 2000
MAX_NAME_CHARACTERS = 80
MAX_FILE_BYTES = 50_000_000
_MAX_ROWS = 1_000_000

Row = TypeVar("Row")

_log = logging.getLogger(__name__)


def clean_sentence(text: str) -> str:
    """The text as the backbone must see it. With capitals, retrieval silently degrades."""
    if len(text) > MAX_SENTENCE_CHARACTERS:
        raise InputError(
            f"The sentence has {len(text)} characters; the limit is {MAX_SENTENCE_CHARACTERS}."
        )
    if any(unicodedata.category(character) == "Cs" for character in text):
        raise InputError("The sentence is not valid UTF-8. Check the terminal's encoding.")
    cleaned = " ".join(unicodedata.normalize("NFC", text).lower().replace("\0", " ").split())
    if not cleaned:
        raise InputError('The sentence is empty. Say what to look for, such as "a dog runs".')
    return cleaned


def clean_name(text: str, what: str) -> str:
    """The name that someone gave to `what`, such as "the annotator"."""
    name = " ".join(unicodedata.normalize("NFC", text).split())
    unusable = any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name)
    if unusable or not 1 <= len(name) <= MAX_NAME_CHARACTERS:
        raise InputError(f"Give {what} a name of 1 to {MAX_NAME_CHARACTERS} letters.")
    return name


def decoded(content: bytes, encoding: str | None = None) -> str:
    """By default UTF-8 or UTF-16, with or without a byte-order mark. With any line ends."""
    return io.TextIOWrapper(io.BytesIO(content), encoding or json.detect_encoding(content)).read()


def check_encoding(name: str) -> None:
    try:
        b"    ".decode(name)
    except (LookupError, ValueError):
        raise InputError(
            f"The encoding is {name!r}. Give one such as cp1252, cp1251, gb18030 or shift_jis."
        ) from None


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES:,} bytes.")
        return decoded(content)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 or UTF-16 text. Save it as UTF-8.") from error


def read_lines(path: Path, parse: Callable[[str], Row], max_rows: int = _MAX_ROWS) -> list[Row]:
    """Parse each line that is not blank. An InputError from `parse` gains the line's number."""
    numbered = ((n, line) for n, line in enumerate(io.StringIO(read_text(path)), 1) if line.strip())
    lines = list(itertools.islice(numbered, max_rows + 1))
    if len(lines) > max_rows:
        raise InputError(f"{path} is over the limit of {max_rows:,} lines. Split it.")
    rows = []
    for number, line in lines:
        try:
            rows.append(parse(line.rstrip()))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}, line {number}: {error}") from error
    if not rows:
        raise InputError(f"{path} is empty.")
    return rows


def read_json_lines(
    path: Path,
    parse: Callable[[dict[str, Any]], Row],
    max_rows: int = _MAX_ROWS,
    keys: Sequence[str] | None = None,
) -> list[Row]:
    """Given the `keys` that are read, one warning names all others."""
    seen: dict[str, None] = {}

    def parse_line(line: str) -> Row:
        seen.update(dict.fromkeys(fields := _json_object(line)))
        return parse(fields)

    rows = read_lines(path, parse_line, max_rows)
    if keys is not None and (others := [key[:40] for key in seen if key not in keys]):
        ignored, read = (", ".join(map(json.dumps, some)) for some in (others[:20], keys))
        _log.warning("%s: ignored %s. The keys that are read are %s.", path, ignored, read)
    return rows


def _json_object(line: str) -> dict[str, Any]:
    try:
        fields = json.loads(line)
    except json.JSONDecodeError as error:
        raise InputError(
            f"Not JSON ({error.msg}, column {error.colno}). "
            "Each line must be one whole JSON object."
        ) from error
    if not isinstance(fields, dict):
        raise InputError("Each line must be one JSON object, such as {...}.")
    return fields


def text_field(fields: dict[str, Any], name: str) -> str:
    if name not in fields:
        raise InputError(f'"{name}" is missing; the line has {json.dumps(list(fields))}.')
    value = fields[name]
    if not isinstance(value, str) or "\0" in value:
        raise InputError(f'"{name}" must be text, not {json.dumps(value)[:60]}.')
    return value
