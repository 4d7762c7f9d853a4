"""Times, clips and names, as the table and the page show them."""

import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gtpsearch.query import Clip


def clock(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"


def spans(clips: Sequence["Clip"]) -> str:
    """Clips that touch are shown as one span."""
    starts, ends = [clip.start for clip in clips], [clip.end for clip in clips]
    firsts = [start for start in starts if start not in ends]
    lasts = [end for end in ends if end not in starts]
    return ", ".join(f"{clock(a)}-{clock(b)}" for a, b in zip(firsts, lasts, strict=True))


def printable(text: object) -> str:
    """Spell out control characters, which would drive a terminal, and a name's invalid bytes."""
    return "".join(
        ascii(character)[1:-1] if unicodedata.category(character) in ("Cc", "Cs") else character
        for character in str(text)
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
