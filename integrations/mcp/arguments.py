"""What the tools take. A caller's text is only ever compared with what the store holds.

`Store.find_video` would read any file that it is given, and `Filters` would open any address.
"""

import os
from dataclasses import replace
from typing import Annotated

from pydantic import BaseModel, Field

from gtpsearch.gtp.errors import InputError
from gtpsearch.indexer.sources.locations import Location, from_stored
from gtpsearch.indexer.sources.spellings import folded
from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.integrations.reports.display import printable
from gtpsearch.query import Filters

_MOST_FOLDERS_NAMED = 5

VideoId = Annotated[str, Field(description="A video's id, from `search` or `list_videos`.")]
Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Offset = Annotated[
    int, Field(ge=0, lt=2**31, description="For the next page: the last answer's `next_offset`.")
]


class VideoFilters(BaseModel, extra="forbid"):
    """Only videos that pass all of these. Bounds are inclusive."""

    folder: str | None = Field(None, description="An indexed folder's name or path.")
    since: str | None = Field(None, description='Recorded in or after "2019" or "2019-07-04".')
    until: str | None = Field(None, description="Recorded in or before this year, month or day.")
    min_duration: Seconds | None = None
    max_duration: Seconds | None = None
    min_resolution: str | None = Field(None, description='Such as "720p" or "4k".')
    max_resolution: str | None = None


class NewCut(BaseModel, extra="forbid"):
    """A range of a video, in seconds."""

    video: VideoId
    start: Seconds
    end: Seconds
    note: str = Field("", max_length=200, description="It names the chapter, file or clip.")


def video_of(store: Store, video_id: str) -> Video:
    if (video := store.videos_with_ids([video_id]).get(video_id)) is None:
        raise InputError(
            f"No video has the id {video_id!r:.60}. Give an id from `search` or `list_videos`, "
            "not a path."
        )
    return video


def filters_of(store: Store, given: VideoFilters | None) -> Filters:
    if given is None:
        return Filters()
    filters = Filters(**given.model_dump(exclude={"folder"}))
    if given.folder is None:
        return filters
    return replace(filters, folder=_folder(store, given.folder))


def _folder(store: Store, name: str) -> Location:
    def key(text: str) -> str:
        return folded("/" + printable(text).replace(os.sep, "/").strip("/"))

    folders, ending = store.folders(), key(name)
    found = [one for one in folders if printable(one) == name]
    found = found or [one for one in folders if key(one).endswith(ending)]
    if len(found) == 1:
        return from_stored(found[0])
    some = ", ".join((found or folders)[:_MOST_FOLDERS_NAMED])
    if found:
        raise InputError(f"{len(found)} folders have that name. Give one, such as: {some}.")
    raise InputError(f"No indexed folder is called {name!r:.200}. The store has: {some or 'none'}.")
