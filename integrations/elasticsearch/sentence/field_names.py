"""Guess from a field's name what it holds, since a request does not carry the mapping."""

import re
from collections.abc import Sequence
from enum import Enum
from functools import lru_cache


class Holds(Enum):
    PROSE = """title headline heading description desc summary synopsis abstract plot overview text
        fulltext body content caption subtitle transcript transcription speech dialogue ocr passage
        message comment note semantic"""
    STATE = """status state visibility access acl permission role owner tenant type kind format
        codec lang language locale license licence rating id uuid date year flag"""
    OTHER = "name tag label category genre author channel source url path"  # And any unknown name.


_BY_WORD = {word: holds for holds in Holds for word in holds.value.split()}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_MAX_NAME_CHARACTERS = 200


def held_by(fields: Sequence[str]) -> Holds:
    """A text for several fields, or for the default ones, is a search box's: that is prose."""
    held = [_held_by(field[-_MAX_NAME_CHARACTERS:]) for field in fields]
    if len(held) == 1 or set(held) == {Holds.STATE}:
        return held[0]
    return Holds.PROSE


@lru_cache(1024)
def _held_by(field: str) -> Holds:
    """The last word that we know decides: `title.english` is prose, and `caption_status` is not."""
    words = [word.lower() for word in _WORD.findall(field)]
    if len(words) > 1 and words[0] == "content":  # Often the object that holds all the fields.
        del words[0]
    for word in reversed(words):
        if holds := _BY_WORD.get(word) or _BY_WORD.get(word.removesuffix("s")):
            return holds
    return Holds.PROSE if "*" in field else Holds.OTHER
