"""Read files of SubRip, WebVTT and ASS, as people and their tools save them.

pysubs2's own readers glue a cue whose times lack milliseconds to the one before, take WebVTT's
notes and names for text, and refuse ASS without styles. So it is left only the markup.
"""

import re
from collections.abc import Iterator

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.text import decoded
from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.media.subtitles.cues import Cue, lines_of

SUBTITLE_SUFFIXES = frozenset({".ass", ".srt", ".ssa", ".vtt"})

_TIME = re.compile(r"\s*(-?)(?:(\d{1,4}):)?(\d\d?):(\d\d?)(?:[.,:](\d{1,9}))?(?!\S)")
_ARROW = re.compile(r"^[ \t]*(-?\d[\w:.,]*[:.,]\w+)[ \t]*--?>(.*)\n?", re.MULTILINE)
_BLANK_LINES = re.compile(r"\n\s*\n")
_NOT_A_CUE = re.compile(r"(NOTE|STYLE|REGION)(\s|$)")
_TAG = re.compile(r"</?(?:[a-zA-Z]|\d+:)[^<>]*>")
_EVENT = re.compile(r"^[ \t]*(Format|Dialogue):(.*)", re.MULTILINE)
_EVENT_FIELDS = "layer,start,end,style,name,marginl,marginr,marginv,effect,text"


def read_subtitles(content: bytes, encoding: str | None = None) -> list[Line]:
    """The content decides the format, since files are often renamed. Raises InputError.

    `encoding` is for a file that is not Unicode.
    """
    text = _text(content, encoding)
    if cues := list(_arrow_cues(text)) or list(_ass_cues(text)):
        return lines_of(cues)
    if text.strip() and not text.lstrip().startswith(("WEBVTT", "[Script Info]")):
        raise InputError("not SRT, WebVTT or ASS subtitles")
    return []


def _text(content: bytes, encoding: str | None) -> str:
    try:
        return decoded(content)
    except UnicodeError:
        if encoding is None:
            raise InputError(
                "not UTF-8 or UTF-16 text; name its encoding, as in --subtitle-encoding cp1252"
            ) from None
    try:
        return decoded(content, encoding)
    except UnicodeError:
        raise InputError(f"not {encoding} text; try another --subtitle-encoding") from None


def _arrow_cues(text: str) -> Iterator[Cue]:
    is_webvtt = text.lstrip().startswith("WEBVTT")
    parts = _ARROW.split(text)
    for at in range(1, len(parts), 3):
        start, end, body = parts[at : at + 3]
        blocks = _BLANK_LINES.split(f"\n{body}")
        if at + 3 < len(parts):  # It ends with the next cue's number or name, if that has one.
            before, _, last = blocks[-1].rstrip().rpartition("\n")
            if last.strip("\ufeff \t").isdigit() or (is_webvtt and len(blocks) > 1 and not before):
                blocks[-1] = before
            elif not last and len(blocks) > 2 and blocks[-2].strip().isdigit():  # Double-spaced.
                del blocks[-2]
        kept = (block for block in blocks if not (is_webvtt and _NOT_A_CUE.match(block.lstrip())))
        yield Cue(_seconds(start), _seconds(end), _TAG.sub("", "\n".join(kept)))


def _ass_cues(text: str) -> Iterator[Cue]:
    names = _EVENT_FIELDS.split(",")
    for kind, values in _EVENT.findall(text):
        if kind == "Dialogue":
            fields = dict(zip(names, values.split(",", len(names) - 1), strict=False))
            if "text" not in fields:
                raise InputError(f"the Dialogue {values.strip()[:40]!r} lacks some of its fields")
            yield Cue(_seconds(fields["start"]), _seconds(fields["end"]), fields["text"])
        elif {"start", "end", "text"} <= set(stated := re.findall(r"\w+", values.lower())):
            names = stated


def _seconds(time: str) -> float:
    if not (found := _TIME.match(time)):
        raise InputError(f"it has the time {time.strip()[:40]!r}; write times as in 00:01:02,500")
    sign, hours, minutes, seconds, fraction = found.groups("0")
    whole = 3600 * int(hours) + 60 * int(minutes) + int(seconds)
    return float(f"{sign}{whole}.{fraction}")
