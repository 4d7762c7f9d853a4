"""Read a video file once, from the start, as the clips that a player would show.

Nothing here seeks: some files that play from the start decode to garbage after a seek.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import Colorspace, Interpolation, VideoReformatter
from numpy.typing import NDArray

from gtpsearch.gtp.assets import PICTURE_SIDE
from gtpsearch.gtp.errors import VideoError
from gtpsearch.gtp.timeline import CLIP_SECONDS

Pixels = NDArray[np.uint8]

MAX_DURATION_SECONDS = 48 * 3600
PREVIEW_SHORT_SIDE = 240
PREVIEW_MAX_FPS = 15

# Containers only. FFmpeg would also take text as ANSI art, photos as one-frame videos, and
# playlists, which make it open other files and URLs.
_DEMUXERS = "asf,avi,dv,flv,gif,h264,hevc,ivf,m4v,matroska,mov,mpeg,mpegts,mpegvideo,mxf,ogg,rm,wtv"
# Matroska rounds timestamps to milliseconds, which must not move a frame past a clip's start.
_ROUNDING_SECONDS = Fraction(1, 1000)
_SCALING = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
# Before version 19, PyAV refused files whose tags are not UTF-8. Since then it has no such option.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
)
_BROADCAST_FORMATS = ("mpeg", "mpegts")
_LONGEST_BROADCAST_GAP_SECONDS = 10
_UNTAGGED_COLORSPACE = 2
_HD_SHORT_SIDE = 720


@dataclass(frozen=True)
class DecodedClip:
    """`picture` is for the backbone and `previews` for the proxy. Both are upright RGB."""

    picture: Pixels
    previews: list[Pixels]
    end_seconds: float


@contextmanager
def open_video(path: Path) -> Iterator["VideoReader"]:
    """Raises VideoError, with the reason, if the file is not video or cannot be decoded."""
    try:
        container = av.open(
            f"file:{path.absolute()}",
            container_options={"format_whitelist": _DEMUXERS},
            **_LENIENT_TAGS,
        )
    except OSError as error:
        raise VideoError(f"cannot be read ({error.strerror})") from error
    except av.FFmpegError as error:
        raise VideoError("not a video file, or its header is damaged") from error
    with container:
        yield VideoReader(container)


class VideoReader:
    def __init__(self, container: InputContainer) -> None:
        streams = [
            stream
            for stream in container.streams.video
            if not stream.disposition & Disposition.attached_pic
        ]
        if not streams:
            raise VideoError("has no video stream")
        self._container = container
        self._stream = max(streams, key=lambda s: bool(s.disposition & Disposition.default))
        if self._stream.codec_context is None:
            raise VideoError("its video codec is not supported")
        self._stream.codec_context.thread_type = "AUTO"
        self._fps = self._stream.guessed_rate or Fraction(25)
        self._picture_scaler = VideoReformatter()
        self._preview_scaler = VideoReformatter()
        # Keeping every nth frame of the source moves more smoothly than a fixed 15 fps.
        preview_fps = self._fps / math.ceil(self._fps / (PREVIEW_MAX_FPS + Fraction(1, 4)))
        self.previews_per_clip = max(2, round(preview_fps * CLIP_SECONDS))
        self.stated_seconds = (container.duration or 0) / av.time_base
        self.size = (0, 0)
        """Width and height as displayed. Known once the first clip has been read."""
        self.damaged = False
        """Whether some of the file could not be decoded."""

    def clips(self) -> Iterator[DecodedClip]:
        """Each clip's picture is its middle frame, or its first if it ends before the middle."""
        step = Fraction(CLIP_SECONDS, self.previews_per_clip)
        middle = self.previews_per_clip // 2
        previews: list[Pixels] = []
        samples: list[av.VideoFrame] = []
        tick = 0
        for frame, end in self._shown_frames():
            preview = None
            while tick * step + _ROUNDING_SECONDS < end:
                if len(previews) == self.previews_per_clip:
                    yield DecodedClip(self._picture(samples[-1]), previews, float(tick * step))
                    previews, samples = [], []
                if len(previews) in (0, middle):
                    samples.append(frame)
                if preview is None:
                    preview = self._preview(frame)
                previews.append(preview)
                tick += 1
        if not previews:
            raise VideoError("has no frame that can be decoded")
        yield DecodedClip(self._picture(samples[-1]), previews, float(min(end, tick * step)))

    def _shown_frames(self) -> Iterator[tuple[av.VideoFrame, Fraction]]:
        """Each frame with the time at which it leaves the screen: it holds over any gap."""
        origin = Fraction(self._container.start_time or 0, av.time_base)
        time_base = self._stream.time_base or 1 / self._fps
        may_jump = self._container.format.name in _BROADCAST_FORMATS
        shown, shown_at, due = None, Fraction(0), Fraction(0)
        for frame in self._frames():
            time = due if frame.pts is None else frame.pts * time_base - origin
            if shown is None:
                self.size = self._displayed_size(frame)
            else:
                # The clock restarted, as it does in recordings that were joined.
                if time < shown_at - 1 or (
                    may_jump and time > due + _LONGEST_BROADCAST_GAP_SECONDS
                ):
                    origin -= due - time
                    time = due
                time = max(time, shown_at)
                if time > MAX_DURATION_SECONDS:
                    raise VideoError(f"is longer than {MAX_DURATION_SECONDS // 3600} hours")
                yield shown, time
            shown, shown_at = frame, time
            due = time + (frame.duration * time_base or 1 / self._fps)
        if shown is not None:
            yield shown, min(due, Fraction(MAX_DURATION_SECONDS))

    def _frames(self) -> Iterator[av.VideoFrame]:
        try:
            for packet in self._container.demux(self._stream):
                try:
                    yield from self._stream.decode(packet)
                except av.FFmpegError:
                    self.damaged = True
        except OSError as error:  # The disk's fault, so the next run may get the whole file.
            raise VideoError(f"cannot be read to its end ({error.strerror})") from error
        except av.FFmpegError:
            self.damaged = True

    def _displayed_size(self, frame: av.VideoFrame) -> tuple[int, int]:
        width = round(frame.width * (self._stream.sample_aspect_ratio or 1))
        return (frame.height, width) if _quarter_turns(frame) % 2 else (width, frame.height)

    def _picture(self, frame: av.VideoFrame) -> Pixels:
        return self._upright(self._picture_scaler, frame, PICTURE_SIDE, PICTURE_SIDE)

    def _preview(self, frame: av.VideoFrame) -> Pixels:
        scale = min(1, PREVIEW_SHORT_SIDE / min(self.size))
        width, height = (max(2, 2 * round(side * scale / 2)) for side in self.size)
        return self._upright(self._preview_scaler, frame, width, height)

    @staticmethod
    def _upright(scaler: VideoReformatter, frame: av.VideoFrame, width: int, height: int) -> Pixels:
        turns = _quarter_turns(frame)
        if turns % 2:
            width, height = height, width
        # Players take untagged HD for BT.709, where FFmpeg's scaler would assume BT.601.
        untagged_hd = (
            frame.colorspace == _UNTAGGED_COLORSPACE
            and min(frame.width, frame.height) >= _HD_SHORT_SIDE
        )
        rgb = scaler.reformat(
            frame,
            width,
            height,
            "rgb24",
            src_colorspace=Colorspace.ITU709 if untagged_hd else None,
            interpolation=_SCALING,
            threads=1,
        )
        return np.ascontiguousarray(np.rot90(rgb.to_ndarray(), turns), dtype=np.uint8)


def _quarter_turns(frame: av.VideoFrame) -> int:
    return round(frame.rotation / 90) % 4
