"""From a URL's parameters to a search. They are named as the flags of `gtpsearch query` are."""

import asyncio
import base64
import contextlib
from dataclasses import fields
from typing import Annotated

import numpy as np
from fastapi import Path
from pydantic import Field

from gtpsearch.gtp.backbone.spec import FEATURE_SIZE
from gtpsearch.gtp.errors import InputError
from gtpsearch.indexer.layout import check_height
from gtpsearch.indexer.store.filters import Filters
from gtpsearch.integrations.http.library import Library
from gtpsearch.integrations.http.shapes import Sent
from gtpsearch.query.example import SKETCH_SIDE, Example
from gtpsearch.query.request import MAX_RESULTS, SearchRequest
from gtpsearch.query.result import Result

MAX_PAGE = 100
Number = Annotated[int, Path(ge=0, lt=2**31)]

_HALF = "<f2"
_MAX_HEIGHT = 720  # An animation holds all its frames in memory.


class FilterParameters(Sent):
    """A misspelt filter is refused, so that it does not pass for none."""

    folder: str | None = Field(None, description="In this folder, or below it.")
    since: str | None = Field(None, description="Recorded in or after 2019, 2019-07 ...")
    until: str | None = Field(None, description="Recorded in or before it.")
    min_duration: str | None = Field(None, description="At least 90s, 5min, 1:30 ...")
    max_duration: str | None = None
    min_resolution: str | None = Field(None, description="At least 720p, 4k ...")
    max_resolution: str | None = None

    def filters(self) -> Filters:
        return Filters(**{field.name: getattr(self, field.name) for field in fields(Filters)})


class PageParameters(FilterParameters):
    k: int = Field(10, ge=1, le=MAX_PAGE, description="At most this many videos.")
    offset: int = Field(0, ge=0, lt=2**31, description="Skip this many.")
    length: str | None = Field(None, description="The longest that a thumbnail may be, as in 4s.")
    height: int | None = Field(None, le=_MAX_HEIGHT, description="Of the thumbnails.")

    def request(self, library: Library) -> SearchRequest:
        check_height(self.height)
        end, filters = self.offset + self.k, self.filters()
        return SearchRequest(
            None, end, self.offset, filters=filters, length=self.length, browse=True
        )


class SearchParameters(PageParameters):
    query: str | None = Field(None, description="What is seen, or what is said.")
    image: str | None = Field(None, description="An example picture, as POST /images gave it.")
    like: str | None = Field(None, description="More like the video with this id.")
    at: list[str] = Field([], description="Only these moments of `like`: 12.5, 1:30 ...")
    not_: list[str] = Field([], alias="not", description="Push down what shows this.")
    video: str | None = Field(None, description="Search inside the video with this id.")
    offset: int = Field(0, ge=0, lt=MAX_RESULTS, description="Skip this many.")
    all: bool = Field(False, description="Turn off the cut-off.")
    explain: bool = Field(False, description="Give each result its explanation.")
    moments: bool = Field(False, description="Give each result every range that matches.")

    def request(self, library: Library) -> SearchRequest:
        check_height(self.height)
        return SearchRequest(
            self.query,
            min(self.offset + self.k, MAX_RESULTS),
            self.offset,
            videos=None if self.video is None else [library.video(self.video)],
            all=self.all,
            image=None if self.image is None else _example(self.image),
            like=None if self.like is None else library.video(self.like),
            at=self.at,
            not_=self.not_,
            filters=self.filters(),
            explain=self.explain,
            moments=self.moments,
            length=self.length,
        )


async def answer(library: Library, asked: PageParameters) -> list[Result]:
    names_video = any(getattr(asked, name, None) is not None for name in ("video", "like"))
    if names_video:  # That reads the store.
        return await library.search(await asyncio.to_thread(asked.request, library))
    return await library.search(asked.request(library))


def image_parameter(example: Example) -> str:
    """The example itself, so that no node has to keep a picture, and links go on working."""
    return base64.urlsafe_b64encode(
        example.sketch.tobytes() + example.feature.astype(_HALF).tobytes()
    ).decode()


def _example(parameter: str) -> Example:
    with contextlib.suppress(ValueError):
        content = base64.urlsafe_b64decode(parameter)
        sketch = np.frombuffer(content, np.uint8, SKETCH_SIDE**2).reshape(SKETCH_SIDE, -1)
        feature = np.frombuffer(content, _HALF, offset=sketch.size)
        if len(feature) == FEATURE_SIZE and abs(np.linalg.norm(feature.astype(float)) - 1) < 0.01:
            return Example(feature, sketch)
    raise InputError('"image" is not what POST /images gave. It may have been cut short.')
