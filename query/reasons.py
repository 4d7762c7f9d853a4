"""Say in plain words why a thumbnail shows what it does."""

from collections.abc import Iterator, Sequence

from gtpsearch.gtp.backbone.calibration import SURE_FIT
from gtpsearch.gtp.timeline import clock
from gtpsearch.query.ranking.evidence import Ranked
from gtpsearch.query.request import SearchRequest
from gtpsearch.query.shots.trimming import Trimmed

_WORDS = {
    "subtitle": "A subtitle",
    "speech": "The speech",
    "title": "The video's title",
    "tag": "One of the video's tags",
    "name": "The file's name",
    "folder": "The folder's name",
}


def why(request: SearchRequest, entry: Ranked, thumbnail: Trimmed, kinds: Sequence[str]) -> str:
    """`kinds` are those of the evidence that chose the clips."""
    return " ".join(_sentences(request, entry, thumbnail, kinds))


def _sentences(
    request: SearchRequest, entry: Ranked, thumbnail: Trimmed, kinds: Sequence[str]
) -> Iterator[str]:
    if "people" in kinds:
        *others, last = next(one.people for one in entry.evidence if one.people)
        names = f"{', '.join(others)} and {last}" if others else last
        yield f"{names} chose these clips for this search."
        return
    if line := entry.line:
        when = "" if line.start is None else f" at {clock(line.start)}"
        stop = "." if line.text[-1:].isalnum() else ""
        yield f"{_WORDS[line.kind]}{when} matches your words: “{line.text}”{stop}"
    if "frames" in kinds:
        yield "Your picture is a frame of this video."
    if "pictures" in kinds:
        yield _looks(
            request, entry, "The clips at other times" if len(kinds) > 1 else "These clips"
        )
        if request.query or request.image or request.like:
            yield f"The closest frame is at {clock(thumbnail.poster)}."
    if any(one.kind == "not" for one in entry.evidence):
        yield "The video also seems to show what you ruled out, so it was moved down."


def _looks(request: SearchRequest, entry: Ranked, clips: str) -> str:
    sentence = [] if request.query is None else [f"“{request.query}”"]
    example = ["your example"] if request.image or request.like else []
    if not (wanted := " and ".join(sentence + example)):
        return f"{clips} are typical of the video."
    fit = next((one.logit for one in entry.evidence if one.kind == "pictures"), None)
    if fit is None:  # Words found the video, and it was not among those that pictures ranked.
        return f"{clips} come nearest to {wanted}."
    if fit >= SURE_FIT:
        return f"{clips} look like {wanted}."
    if fit >= 0:
        return f"{clips} look somewhat like {wanted}, and may show something else."
    return f"{clips} come nearest to {wanted}, but nothing in the video clearly looks like it."
