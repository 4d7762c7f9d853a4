"""Turn cues, which are what the screen shows, into lines, which are what is said."""

import html
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import pysubs2

from gtpsearch.indexer.lines import Line, tidy

_GAP_SECONDS = 0.1  # Between cues that follow straight on. Briefer cues only make text scroll.
_MAX_CHARACTERS, _MAX_OVERRIDES = 4000, 20
_OVERRIDE = re.compile(r"\{[^{}]*\}")


class Cue(NamedTuple):
    """Its `text` is in the markup of ASS."""

    start: float
    end: float
    text: str


def lines_of(cues: Iterable[Cue]) -> list[Line]:
    """Live and automatic captions show each row again as it scrolls. It is kept only once."""
    lines: list[Line] = []
    shown: list[list[str]] = []
    shown_until = 0.0
    for cue in sorted(cues, key=lambda cue: cue.start):
        if not (rows := _rows(cue.text)):
            continue
        start, end = max(0, cue.start), max(0, cue.start, cue.end)
        words = [word for row in rows for word in row]
        old = _repeated(shown, words) if abs(start - shown_until) <= _GAP_SECONDS else 0
        new, last = " ".join(words[old:]), len(words) - len(rows[-1])
        if not old or (new and old <= last):
            lines.append(Line("subtitle", new, start, end))
        elif new or end - start > _GAP_SECONDS:  # Its last row has grown, or stays on.
            lines[-1] = replace(lines[-1], text=f"{lines[-1].text} {new}".strip(), end=end)
        shown, shown_until = rows, end
    return tidy(lines)


def _rows(markup: str) -> list[list[str]]:
    """The words of each. A drawing has none."""
    markup = markup[:_MAX_CHARACTERS]
    # The time that pysubs2 takes to tell a drawing grows with the square of the overrides.
    head = "".join(_OVERRIDE.findall(markup)[:_MAX_OVERRIDES])
    if not pysubs2.SSAEvent(text=f"{head}.").is_text:
        return []
    text = html.unescape(pysubs2.SSAEvent(text=markup).plaintext)
    return [words for row in text.split("\n") if (words := row.split())]


def _repeated(shown: list[list[str]], words: list[str]) -> int:
    """How many of the first words are the last rows of the cue before."""
    tail = [word for row in shown for word in row]
    for row in shown:
        if words[: len(tail)] == tail:
            return len(tail)
        del tail[: len(row)]
    return 0
