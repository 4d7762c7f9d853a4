"""What a summary is asked to hold, and how long it may be."""

import re
from dataclasses import dataclass
from typing import Self

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.text import clean_sentence
from gtpsearch.gtp.timeline import CLIP_SECONDS, seconds_of

MAX_CONCEPTS = 8

_CONCEPT_WORDS = 3
_DEFAULT_SHARE = 0.02
_DEFAULT_LEAST_SECONDS = 10


def concepts_of(query: str | None) -> list[str]:
    """Short phrases between commas are concepts. Anything else is one sentence."""
    if query is None or not query.strip():
        return []
    text = clean_sentence(query)
    parts = [part.strip() for part in re.split("[,;\uff0c\u3001\u060c]", text) if part.strip()]
    if any(len(part.split()) > _CONCEPT_WORDS for part in parts):
        return [text]
    if len(concepts := list(dict.fromkeys(parts))) > MAX_CONCEPTS:
        raise InputError(f"The query has {len(concepts)} concepts; the limit is {MAX_CONCEPTS}.")
    return concepts


@dataclass(frozen=True)
class Length:
    """The larger of a share of the video and a number of seconds."""

    share: float
    seconds: float

    @classmethod
    def of(cls, length: str | float | None) -> Self:
        if length is None:
            return cls(_DEFAULT_SHARE, _DEFAULT_LEAST_SECONDS)
        percent = re.fullmatch(r"\s*(\d{0,3}\.?\d{1,20})\s*%\s*", str(length))
        if percent and 0 < float(percent[1]) <= 100:
            return cls(float(percent[1]) / 100, CLIP_SECONDS)
        if (seconds := seconds_of(length) or 0) >= CLIP_SECONDS:
            return cls(0, seconds)
        raise InputError(
            f"The length is {length!r}. Give a share up to 100%, such as 2%, or a time of at least "
            f"{CLIP_SECONDS} s, such as 90s, 3min or 1:30."
        )

    def clips(self, duration_seconds: float, clip_count: int) -> int:
        seconds = max(self.share * duration_seconds, self.seconds) + 1e-6
        return clip_count if seconds >= duration_seconds else int(seconds // CLIP_SECONDS)
