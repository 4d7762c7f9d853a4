"""The words that go with a video, line by line."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Kind = Literal["subtitle", "speech", "title", "tag", "name", "folder"]

_MAX_CHARACTERS = 1000
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True)
class Line:
    """A piece of text that belongs to a video, such as one subtitle or its file's name."""

    kind: Kind
    """Where the text comes from: "subtitle", "speech" (recognised speech), "title" or "tag" (the
    file's metadata), "name" (the file's name) or "folder" (its folders' names).
    """
    text: str
    """The text, on one line."""
    start: float | None = None
    """When it starts, in seconds. It is None for all but subtitles and speech."""
    end: float | None = None
    """When it ends, in seconds. It is None for all but subtitles and speech."""


def tidy(lines: Iterable[Line]) -> list[Line]:
    """In time order, each on one line, and without the empty ones and the layers of one cue."""
    texts = (
        (line, " ".join(_UNSTORABLE.sub(" ", line.text).split())[:_MAX_CHARACTERS])
        for line in sorted(lines, key=lambda line: line.start or 0)
    )
    return list(dict.fromkeys(Line(old.kind, new, old.start, old.end) for old, new in texts if new))
