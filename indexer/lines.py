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
    """Words, said from `start` to `end` in seconds. Only subtitles and speech have times."""

    kind: Kind
    text: str
    start: float | None = None
    end: float | None = None


def tidy(lines: Iterable[Line]) -> list[Line]:
    """In time order, each on one line, and without the empty ones and the layers of one cue."""
    texts = (
        (line, " ".join(_UNSTORABLE.sub(" ", line.text).split())[:_MAX_CHARACTERS])
        for line in sorted(lines, key=lambda line: line.start or 0)
    )
    return list(dict.fromkeys(Line(old.kind, new, old.start, old.end) for old, new in texts if new))
