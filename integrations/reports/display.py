"""Times, clips and names, as the table and the page show them."""

import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gtpsearch.gtp.timeline import clock

if TYPE_CHECKING:
    from gtpsearch.query import Clip, Line, Summary


def spans_text(clips: Sequence["Clip"]) -> str:
    """Clips that touch are shown as one span."""
    from gtpsearch.query.result import spans

    return ", ".join(f"{clock(start)}-{clock(end)}" for start, end in spans(clips))


def printable(text: object) -> str:
    """Spell out control characters, which would drive a terminal, and a name's invalid bytes."""
    return "".join(
        ascii(character)[1:-1] if unicodedata.category(character) in ("Cc", "Cs") else character
        for character in str(text)
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def line_text(line: "Line") -> str:
    where = line.kind if line.start is None else clock(line.start)
    return f"{where}: {line.text}"


def findings(summary: "Summary") -> str:
    """Which of a summary's concepts the video has."""
    found, absent = (
        ", ".join(f'"{concept.name}"' for concept in summary.concepts if concept.found == wanted)
        for wanted in (True, False)
    )
    if not found:
        return f"Not found: {absent}. This is a general summary." if absent else ""
    if absent:
        return f"Found {found}. Not found: {absent}."
    how = {"together": ", at times together", "apart": ", but never all together"}
    return f"Found {found}{how[summary.scenario] if len(summary.concepts) > 1 else ''}."
