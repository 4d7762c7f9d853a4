"""Read SubRip, WebVTT and ASS as plain lines."""

import html
import re

import pysubs2

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.text import decoded
from gtpsearch.indexer.lines import Line, tidy

SUBTITLE_SUFFIXES = frozenset({".ass", ".srt", ".ssa", ".vtt"})

_UNREADABLE = "not SRT, WebVTT or ASS subtitles, or their times are not as in 00:01:02,500"
_TIME_TAG = re.compile(r"<[\d:.]+>")


def read_subtitles(content: bytes) -> list[Line]:
    """The content decides the format, since files are often renamed. Raises InputError."""
    try:
        text = decoded(content)
    except UnicodeDecodeError:
        raise InputError("not UTF-8 or UTF-16 text; save it as UTF-8") from None
    if not text.strip():
        return []
    if text.lstrip().startswith("WEBVTT"):
        text = _only_cues(text)
    try:
        if f".{pysubs2.formats.autodetect_format(text)}" not in SUBTITLE_SUFFIXES:
            raise InputError(_UNREADABLE)
        lines = tidy(map(_line, pysubs2.SSAFile.from_string(text).get_text_events()))
    except (pysubs2.Pysubs2Error, ValueError, LookupError):
        raise InputError(_UNREADABLE) from None
    if not lines and ("-->" in text or "Dialogue:" in text):
        raise InputError("it has cues, but no text could be read from them; save it as SRT")
    return lines


def embedded_lines(ass: bytes, start: float, end: float) -> list[Line]:
    """FFmpeg gives text of every format as an ASS event, whose ninth field is the text."""
    text = ass.decode(errors="replace").split(",", 8)[-1]
    event = pysubs2.SSAEvent(round(1000 * start), round(1000 * end), text)
    return [_line(event)] if event.is_text else []


def _line(event: pysubs2.SSAEvent) -> Line:
    start = max(0, event.start / 1000)
    return Line("subtitle", html.unescape(event.plaintext), start, max(start, event.end / 1000))


def _only_cues(webvtt: str) -> str:
    """pysubs2 would take notes and cues' names for text, and karaoke times for new cues.

    It also drops a number before each cue, which would be the last line of the one before.
    """
    blocks = _TIME_TAG.sub("", webvtt).split("\n\n")
    cues = (re.search(r"^[^\n]*-->.*", block, re.MULTILINE | re.DOTALL) for block in blocks)
    return "\n\n".join(["WEBVTT", *(f"1\n{cue[0]}" for cue in cues if cue)])
