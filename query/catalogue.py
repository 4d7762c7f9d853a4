"""What a store holds, without a search: its videos, their transcripts and their frames."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from PIL import Image

from gtpsearch.gtp.errors import InputError, VideoError
from gtpsearch.gtp.timeline import FRAME_TOLERANCE_SECONDS, clip_at
from gtpsearch.indexer.batches import in_batches
from gtpsearch.indexer.layout import check_height
from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.media.decode import open_source
from gtpsearch.indexer.media.frames import Frames
from gtpsearch.indexer.media.pixels import Scaler
from gtpsearch.indexer.media.timecode import FirstFrame
from gtpsearch.indexer.outputs import DETAILS
from gtpsearch.indexer.sources.files import seekable
from gtpsearch.indexer.sources.locations import Location, is_reachable, locate
from gtpsearch.indexer.store.browsing import dates_of, lines_of, newest, tracks_of
from gtpsearch.indexer.store.filters import Filters, with_stored_folder
from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.indexer.store.records import saved_state
from gtpsearch.indexer.store.rough import rough_videos
from gtpsearch.query.render.cuts import stills
from gtpsearch.query.render.encoding import sized

_VIDEOS_PER_QUERY = 1000
_MOST_ROWS = 2**31 - 1


@dataclass(frozen=True)
class IndexedVideo:
    """A video in the store, as `Searcher.videos` lists it."""

    id: str
    """The video's id. It is a hash of the file's content, so it survives a move or a rename."""
    path: Location
    """The video's file: a `pathlib.Path`, or a `upath.UPath` for an address such as `s3://`."""
    duration: float
    """The length of the whole video, in seconds."""
    width: int
    """The width of its picture, in pixels."""
    height: int
    """The height of its picture, in pixels."""
    fps: float
    """Its frames per second."""
    has_sound: bool
    """Whether it has a sound track."""
    date: datetime
    """When it was recorded or, if that is unknown, when its file was last changed. It is in this
    machine's time zone.
    """
    offline: bool
    """Whether the video's file cannot be reached now. Searches and thumbnails still work. A file at
    an address is not checked.
    """
    rough: bool
    """Whether the video has had only the quick pass of indexing. If so, its thumbnails are rows of
    stills, and their times may be several seconds off.
    """


def list_videos(store: Store, filters: Filters, offset: int, k: int | None) -> list[IndexedVideo]:
    if not (0 <= offset <= _MOST_ROWS and (k is None or 1 <= k <= _MOST_ROWS)):
        raise InputError(f"k is {k} and offset is {offset}. Give a k from 1 and an offset from 0.")
    filters = with_stored_folder(store, filters)
    batches = in_batches(newest(store, filters, offset, k), _VIDEOS_PER_QUERY)
    return [video for batch in batches for video in described(store, batch, filters)]


def described(store: Store, videos: Sequence[Video], filters: Filters) -> Iterator[IndexedVideo]:
    """One that has just been pruned is left out."""
    paths = store.paths_of(videos, None if filters.folder is None else locate(filters.folder))
    dates = dates_of(store, [video.id for video in videos], filters)
    rough = rough_videos(store, [video.number for video in videos])
    for video in videos:
        if (path := paths.get(video.number)) and (date := dates.get(video.id)):
            facts = video.duration_seconds, video.width, video.height, video.fps, video.has_sound
            offline = not is_reachable(path)
            yield IndexedVideo(video.id, path, *facts, date, offline, video.number in rough)


def transcript(store: Store, video: Video, track: int) -> tuple[list[str], list[Line]]:
    """The names of its tracks, and the lines of one."""
    tracks = tracks_of(store, video)
    if not 0 <= track < max(1, len(tracks)):
        raise InputError(f"There is no track {track}. This video has {len(tracks)}, from 0 on.")
    return [one.name for one in tracks], lines_of(store, tracks[track]) if tracks else []


def first_frame(store: Store, video: Video) -> FirstFrame | None:
    """From the store, or from the file if an earlier version of gtpsearch indexed it."""
    if (state := saved_state(store, DETAILS, video.number)) is not None:
        return FirstFrame.from_state(state)
    if (source := store.unchanged_source(video.id)) is not None:
        with suppress(OSError, VideoError), open_source(source) as container:
            return FirstFrame.of(container)
    return None


def frame(store: Store, video: Video, seconds: float, height: int | None) -> Image.Image:
    check_height(height)
    clip_at(seconds, video.duration_seconds)
    if (source := store.unchanged_source(video.id)) is None:
        with store.open_proxy_video(video.id) as whole:
            (still,) = stills(whole, [seconds])
        return still.resize(sized(still.size, height))
    return source_frame(source, seconds, height)[0]


def source_frame(
    source: Location, seconds: float, height: int | None
) -> tuple[Image.Image, float, float]:
    """The frame that is shown at this time, and when it comes and goes."""
    try:
        with seekable(source) as file, open_source(file) as container:
            frames = Frames(container, exact=True)
            shown, end = frames.first(following := iter(frames))
            frames.skip_to(seconds)
            while end <= seconds + FRAME_TOLERANCE_SECONDS and (later := next(following, None)):
                shown, end = later
            size = sized(frames.framing.size, height) if height else frames.framing.size
            picture = Image.fromarray(Scaler(size, frames.framing, quick=False)(shown))
            return picture, max(0, float(frames.latest_start)), float(end)
    except VideoError as error:
        raise InputError(f"{source} {error}.") from error
