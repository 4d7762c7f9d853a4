"""What the tools give. A model pays for every word, so what is empty or false is left out."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from gtpsearch.integrations.reports.display import printable

Text = Annotated[str, BeforeValidator(printable)]
"""A file's name may have bytes that JSON cannot hold."""
Number = Annotated[float, AfterValidator(lambda number: round(number, 4))]


def _optional(default: object, description: str | None = None) -> Any:
    return Field(default, description=description, exclude_if=lambda value: value == default)


class Answer(BaseModel, from_attributes=True):
    pass


class Page(Answer):
    total: int = Field(description="On all pages.")
    next_offset: int | None = _optional(None, "Absent on the last page.")


class Range(Answer):
    start: Number
    end: Number


class Moment(Range):
    score: Number


class Line(Answer):
    kind: str = Field(description="subtitle, speech, title, tag, name or folder.")
    text: Text
    start: Number | None = _optional(None)
    end: Number | None = _optional(None)


class Video(Answer):
    id: str
    path: Text
    duration: Number
    offline: bool = _optional(False, "Its file is unreachable: no film can be cut from it.")
    rough: bool = _optional(False, "It is only partly indexed, so times may be seconds off.")


class Match(Video):
    score: Number = Field(description="From 0 to 1.")
    sure: bool = Field(description="Very likely right. Otherwise, a possible match.")
    why: Text
    line: Line | None = _optional(None, "The words that matched.")
    spans: list[Range] = Field(description="The few ranges that show it best.")
    poster: Number | None = _optional(None, "The time of its best frame.")


class Matches(Answer):
    results: list[Match]


class Moments(Page):
    moments: list[Moment]


class ListedVideo(Video):
    date: str = Field(description="When it was recorded, or else when its file last changed.")
    width: int
    height: int
    has_sound: bool


class Videos(Page):
    videos: list[ListedVideo]


class Said(Range):
    text: Text


class Transcript(Page):
    tracks: list[Text] = Field(description="The names of all its tracks, from 0 on.")
    lines: list[Said]


class Collection(Answer):
    name: Text
    cuts: int
    duration: Number


class Collections(Page):
    collections: list[Collection]


class Cut(Range):
    video: str
    path: Text
    note: Text = _optional("")
    pruned: bool = _optional(False, "Its video has left the store, so it cannot be exported.")


class Cuts(Page):
    cuts: list[Cut]


class Exported(Answer):
    path: Text
    cuts: int
    warnings: list[Text] = _optional([])
