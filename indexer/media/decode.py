"""Read a video file once, from the start, as clips."""

import itertools
import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import IO, Any, Self

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer

from gtpsearch.gtp.backbone.spec import PICTURE_SIDE
from gtpsearch.gtp.errors import UnreadableError, VideoError
from gtpsearch.gtp.timeline import CLIP_SECONDS
from gtpsearch.indexer.layout import PROXY_HEIGHT
from gtpsearch.indexer.media.frames import NO_FRAME, ROUNDING_SECONDS, Frames
from gtpsearch.indexer.media.framing import Framing
from gtpsearch.indexer.media.pixels import Pixels, Preview, Scaler
from gtpsearch.indexer.media.proxy_video import proxy_size
from gtpsearch.indexer.media.shots.changes import Change, Changes, SourceFrame
from gtpsearch.indexer.sources.locations import Location

PREVIEW_MAX_FPS = 15

# Between two frames of a proxy video, its source had others that may be of the next shot.
_PROXY_SKIPS_SECONDS = 0.064
_MOST_FRAMES_BETWEEN = 4  # Enough for 60 fps. They are held at full size.

# Containers only. FFmpeg would also take text as ANSI art, photos as one-frame videos, and
# playlists, which make it open other files and URLs.
_DEMUXERS = "asf,avi,dv,flv,gif,h264,hevc,ivf,m4v,matroska,mov,mpeg,mpegts,mpegvideo,mxf,ogg,rm,wtv"
# Before version 19, PyAV refused files whose tags are not UTF-8. Since then it has no such option.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
)


@dataclass(frozen=True)
class DecodedClip:
    """`picture` is for the backbone and `previews` for the proxy video. Both are upright RGB.

    `changes` and `frames` have one entry for each preview: see `Preview`.
    """

    picture: Pixels
    previews: list[Pixels]
    changes: list[Change]
    end_seconds: float
    frames: list[av.VideoFrame | None]

    @classmethod
    def of(
        cls, picture: Pixels, previews: list[Preview], changes: list[Change], end_seconds: Fraction
    ) -> Self:
        pixels, frames = map(list, zip(*previews, strict=True))
        return cls(picture, pixels, changes, float(end_seconds), frames)


def open_container(source: Path | IO[bytes], decoder: HWAccel | None = None) -> InputContainer:
    try:
        return av.open(
            f"file:{source.absolute()}" if isinstance(source, Path) else source,
            "r",
            container_options={"format_whitelist": _DEMUXERS},
            hwaccel=decoder,
            **_LENIENT_TAGS,
        )
    except OSError as error:
        raise UnreadableError(error) from error
    except av.FFmpegError as error:
        raise VideoError("not a video file, or its header is damaged") from error


@contextmanager
def open_source(source: Location) -> Iterator[InputContainer]:
    with ExitStack() as stack:
        file = source if isinstance(source, Path) else stack.enter_context(source.open("rb"))
        yield stack.enter_context(open_container(file))


def is_hd(path: Path) -> bool:
    with open_container(path) as container:
        return Frames(container, exact=True).is_hd


def stated_seconds(path: Path) -> float:
    with open_container(path) as container:
        return (container.duration or 0) / av.time_base


@contextmanager
def open_video(
    path: Path, *, exact: bool = False, is_proxy: bool = False, decoder: HWAccel | None = None
) -> Iterator["VideoReader"]:
    """Raises VideoError, with the reason, if the file is not video or cannot be decoded."""
    with open_container(path, decoder) as container:
        yield VideoReader(Frames(container, exact=exact or is_proxy), is_proxy=is_proxy)


class VideoReader:
    def __init__(self, frames: Frames, *, is_proxy: bool) -> None:
        self._frames = frames
        self._unseen_seconds = _PROXY_SKIPS_SECONDS if is_proxy else frames.skipped_seconds
        self._least_seconds = 0 if is_proxy else float(1 / frames.fps)
        self.previews_per_clip = _previews_per_clip(frames.fps)
        self.fps, self.stated_seconds = frames.fps, frames.stated_seconds
        self.size = (0, 0)
        """Width and height as displayed. Known once the first clip has been read."""

    @property
    def damaged(self) -> bool:
        return self._frames.damaged

    def clips(self, preview_height: int = PROXY_HEIGHT) -> Iterator[DecodedClip]:
        """Each clip's picture is its middle frame, or its first if it ends before the middle."""
        frames = iter(self._frames)
        frame, end = Frames.first(frames)
        framing = self._frames.framing
        self.size = framing.size
        to_picture = picture_scaler(framing)
        to_preview = Scaler(proxy_size(self.size, preview_height), framing, quick=True)

        step = Fraction(CLIP_SECONDS, self.previews_per_clip)
        middle = self.previews_per_clip // 2
        previews: list[Preview] = []
        changes: list[Change] = []
        recent: list[SourceFrame] = []  # From the frame of the last preview on.
        sample, tick, start, change = frame, 0, 0.0, Changes(framing)
        for frame, end in itertools.chain([(frame, end)], frames):  # noqa: B020
            preview = None
            recent.append(SourceFrame(frame, start, self._sure_end(start, float(end))))
            del recent[1:-_MOST_FRAMES_BETWEEN]
            start = float(end)
            while tick * step + ROUNDING_SECONDS < end:
                if len(previews) == self.previews_per_clip:
                    yield DecodedClip.of(to_picture(sample), previews, changes, tick * step)
                    previews, changes = [], []
                if len(previews) in (0, middle):
                    sample = frame
                preview = to_preview.preview(frame) if preview is None else preview
                previews.append(preview)
                changes.append(change.to(preview.pixels, recent))
                del recent[:-1]
                tick += 1
        if not previews:
            raise VideoError(NO_FRAME)
        yield DecodedClip.of(to_picture(sample), previews, changes, min(end, tick * step))

    def _sure_end(self, start: float, end: float) -> float:
        """Of a frame that may have stayed on in place of others."""
        return max(min(end, start + self._least_seconds), end - self._unseen_seconds)


def middle_of_clip(clip: int, fps: Fraction) -> float:
    """The time of the picture that stands for a clip, unless the video ends before that."""
    previews = _previews_per_clip(fps)
    return CLIP_SECONDS * (clip + previews // 2 / previews)


def _previews_per_clip(fps: Fraction) -> int:
    """Keeping every nth frame of the source moves more smoothly than a fixed 15 fps."""
    preview_fps = fps / math.ceil(fps / (PREVIEW_MAX_FPS + Fraction(1, 4)))
    return max(2, round(preview_fps * CLIP_SECONDS))


def picture_scaler(framing: Framing) -> Scaler:
    """For the backbone."""
    return Scaler((PICTURE_SIDE, PICTURE_SIDE), framing, quick=False, squashes=True)
