"""The JSON of version 1 of the API. More keys may be added. Times are in seconds."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from gtpsearch.gtp.summary.concepts import Scenario
from gtpsearch.indexer.report import IndexProgress
from gtpsearch.indexer.sources.locations import Location
from gtpsearch.indexer.store.annotations import Task
from gtpsearch.integrations.reports.display import printable
from gtpsearch.query import Chapter, Clip, Concept, Explanation, Line

if TYPE_CHECKING:
    from gtpsearch.indexer.watching.handover import PathState

API = "/api/v1"
MAX_PATHS = 100
PLAYABLE_TYPES = {
    ".m4v": "video/mp4",
    ".mkv": "video/x-matroska",
    ".mov": "video/quicktime",
    ".mp4": "video/mp4",
    ".webm": "video/webm",
}


class Sent(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Progress(BaseModel):
    quick: bool = Field(description="Whether this is the quick pass.")
    done: float = Field(description="The footage that this pass has finished.")
    total: float = Field(description="In the quick pass an estimate, which is 0 at first.")
    left: float | None = Field(description="The time that this pass still needs, once known.")

    @classmethod
    def of(cls, now: IndexProgress | None) -> Self | None:
        if now is None:
            return None
        return cls(
            quick=now.quick, done=now.done_seconds, total=now.total_seconds, left=now.seconds_left
        )


class NewPaths(Sent):
    paths: list[str] = Field(min_length=1, max_length=MAX_PATHS, description="Absolute, or URLs.")


class PathInfo(BaseModel):
    path: str
    waiting: int = Field(description="Its video files that are not in the store as they are now.")
    rough: int = Field(description="Those that can be searched, and await the full pass.")
    done: int
    failed: dict[str, str] = Field(description="The reason for each file that gave no video.")

    @classmethod
    def of(cls, state: "PathState") -> Self:
        failed = {printable(one.path): one.reason for one in state.failed}
        return cls.model_validate(vars(state) | {"path": printable(state.path), "failed": failed})


class Indexing(BaseModel):
    paths: list[PathInfo]
    busy: bool = Field(description="Whether the server has any file left to work on.")
    progress: Progress | None


class StoreState(BaseModel):
    videos: int
    duration: float
    indexing: bool = Field(description="Whether an indexer is at work on the store.")
    rough: int = Field(description="How many videos have had only the quick pass.")
    progress: Progress | None = Field(description="If this server is the indexer.")
    index_command: str = Field(description="A command that adds videos to this very store.")
    needs_token: bool


class VideoInfo(BaseModel):
    id: str
    name: str
    path: str
    duration: float
    offline: bool = Field(description="Whether its file cannot be reached now.")
    source: str | None = Field(description="The file's URL, if a browser might play it.")
    proxy: str = Field(description="The URL of a small silent copy, which always plays.")

    @classmethod
    def of(cls, video_id: str, path: Location, duration: float, offline: bool) -> Self:
        playable = isinstance(path, Path) and not offline and path.suffix.lower() in PLAYABLE_TYPES
        return cls(
            id=video_id,
            name=printable(path.name),
            path=printable(path),
            duration=duration,
            offline=offline,
            source=f"{API}/videos/{video_id}/source" if playable else None,
            proxy=f"{API}/videos/{video_id}/proxy",
        )


class VideoDetails(VideoInfo):
    date: datetime = Field(description="When it was recorded, or else its file was last changed.")
    width: int
    height: int
    fps: float
    first_frame: float = Field(description="When it is due: after 0 if the sound starts first.")
    has_sound: bool
    rough: bool
    changed: bool = Field(description="Its file is there, but no longer as it was indexed.")


class Transcript(BaseModel):
    tracks: list[str] = Field(description="The names of all that the video has.")
    lines: list[Line]


class Group(BaseModel):
    name: str
    value: str = Field(description="For the filters: `folder`, or both `since` and `until`.")
    videos: int


class Overview(BaseModel):
    videos: int = Field(description="How many pass the filters.")
    months: list[Group] = Field(description="Newest first. Counted without `since` and `until`.")
    folders: list[Group] = Field(description="Those in `folder`, or else those that were indexed.")
    trail: list[str] = Field(description="`folder` and those above it, from the top down.")


class Found(VideoInfo):
    date: datetime | None = Field(description="When it was recorded, or else last changed.")
    score: float = Field(description="From 0 to 1. The cut-off is 0.5.")
    sure: bool = Field(description="It very likely matches. Otherwise it is a possible match.")
    rough: bool = Field(description="It has had only the quick pass, so its thumbnail is stills.")
    clips: list[Clip] = Field(description="The picks, on the grid of 2 s.")
    spans: list[Clip] = Field(description="What the thumbnail plays: the picks, trimmed to shots.")
    poster: float | None = Field(description="The time of its best frame.")
    moments: list[Clip] | None = Field(description="All that matches. Only with `moments`.")
    line: Line | None = Field(description="The words that matched, if any did.")
    why: str = Field(description="Why the thumbnail shows these clips, in plain words.")
    picked_by: list[str] = Field(description="What chose them: pictures, words, frames or people.")
    explanation: Explanation | None = Field(description="Only with `explain`.")
    relevance: list[float] = Field(description="Over the video in equal steps; 1 is its best.")
    urls: dict[str, str] = Field(description="Of the thumbnail, by format: mp4, webp, gif, poster.")


class ImageInfo(BaseModel):
    image: str


class Results(BaseModel):
    query: str | None
    results: list[Found]
    next_offset: int | None = Field(description="Null when there are no more.")


class SummaryRequest(Sent):
    query: str | None = Field(None, description="Concepts between commas, or a sentence.")
    length: str | None = Field(None, description='Such as "2%" or "90s".')


class SummaryInfo(BaseModel):
    url: str
    clips: list[Clip]
    spans: list[Clip]
    chapters: list[Chapter]
    concepts: list[Concept]
    scenario: Scenario
    findings: str = Field(description="Which concepts were found, in words.")


class NewTask(Sent):
    video: str = Field(description="A video's id.")
    query: str


class NewAnnotation(NewTask):
    annotator: str
    starts: list[int] = Field(description="Where each of one to five clips starts: 0, 2, 4 ...")


class TaskInfo(BaseModel):
    number: int
    video: str
    query: str
    thumbnails: dict[str, list[int]] = Field(description="The starts that each annotator chose.")
    consistency: float | None = Field(description="The mean IoU over all pairs of annotators.")
    shown: list[str] = Field(description="The annotators whose choice a search shows.")

    @classmethod
    def of(cls, task: Task) -> Self:
        return cls(
            number=task.number,
            video=task.video_id,
            query=task.sentence,
            thumbnails=task.starts,
            consistency=task.consistency,
            shown=task.shown,
        )


class Queue(BaseModel):
    next: TaskInfo | None
    waiting: int


class SignIn(Sent):
    token: str
