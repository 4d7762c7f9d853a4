"""Times, clips and names, as the table and the page show them."""

import shlex
import subprocess
import sys
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gtpsearch.gtp.timeline import clock

if TYPE_CHECKING:
    from gtpsearch.gtp.training.metrics import Estimate
    from gtpsearch.query import Clip, Line, Summary

_UNSEEN_GAP_SECONDS = 0.25


def command_text(words: Sequence[str]) -> str:
    """As it would be typed into this system's shell."""
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def time_text(seconds: float, decimals: int = 1) -> str:
    whole, part = divmod(round(10**decimals * seconds), 10**decimals)
    return clock(whole) + f".{part:0{decimals}}".rstrip("0").rstrip(".")


def spans_text(spans: Sequence["Clip"]) -> str:
    """Those that are only a frame or two apart are shown as one."""
    from gtpsearch.query.result import joined

    ranges = joined(spans, _UNSEEN_GAP_SECONDS)
    return ", ".join(f"{time_text(one.start)}-{time_text(one.end)}" for one in ranges)


def score_text(score: float) -> str:
    """Rounded down, so that no result seems to reach a bar that it is under."""
    return f"{int(100 * score) / 100:.2f}"


def printable(text: object) -> str:
    """Spell out control characters, which would drive a terminal, and a name's invalid bytes."""
    return "".join(
        ascii(character)[1:-1] if unicodedata.category(character) in ("Cc", "Cs") else character
        for character in str(text)
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def interval(estimate: "Estimate", style: str) -> str:
    return f"{estimate.mean:{style}} [{estimate.low:{style}}, {estimate.high:{style}}]"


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
