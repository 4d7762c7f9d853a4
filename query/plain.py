"""Turn what a `Searcher` gives into JSON."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass
from datetime import datetime
from typing import Any

from gtpsearch.query.ranking.evidence import Evidence


def to_json(value: object, *, indent: int | None = None) -> str:
    """Convert what a `Searcher` returns to JSON.

    - `value`: results, cuts, videos, lines or summaries, alone or in lists and dictionaries. Paths
      become strings, and dates become ISO 8601 strings.
    - `indent`: the number of spaces to indent by. By default it is all on one line.

    Returns the JSON as a string.
    """
    return json.dumps(plain(value), indent=indent)


def plain(value: Any) -> Any:
    """In dictionaries, lists, text and numbers. Paths become text, and dates ISO 8601."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Evidence):  # Its other fields are private.
        return {"kind": value.kind, "logit": value.logit}
    if is_dataclass(value):
        fields = {name: field for name, field in vars(value).items() if not name.startswith("_")}
        return plain(fields | ({"sure": value.sure} if hasattr(value, "sure") else {}))
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, Iterable):
        return list(map(plain, value))
    return value.isoformat() if isinstance(value, datetime) else str(value)
