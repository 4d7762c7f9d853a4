"""Write a thumbnail's files, from the proxy video or from the source."""

import io
import itertools
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import av
from PIL import Image

from gtpsearch.gtp.errors import InputError, VideoError
from gtpsearch.gtp.files import replacing
from gtpsearch.gtp.timeline import CLIP_SECONDS
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.records import clips_edition
from gtpsearch.query.render.cuts import cut_source
from gtpsearch.query.result import Clip, sure_clips

SUFFIXES = {"mp4": ".mp4", "webp": ".webp", "gif": ".gif", "poster": ".jpg"}
MEDIA_TYPES = {
    ".mp4": "video/mp4",
    ".webp": "image/webp",
    ".gif": "image/gif",
    ".jpg": "image/jpeg",
    ".svg": "image/svg+xml",
}


def render(store: Store, video_id: str, clips: Sequence[int], folder: Path, format: str) -> Path:
    """The file is named for its content, so one that exists is not made again."""
    if format not in SUFFIXES:
        raise InputError(f"The format is {format!r}; it must be one of {', '.join(SUFFIXES)}.")
    name = thumbnail_name(video_id, clips) + clips_edition(store, video_id)
    path = folder / f"{name}{SUFFIXES[format]}"
    if not path.exists():
        with replacing(path) as partial:
            cut(store, video_id, clips, partial)
            if format != "mp4":
                _write_pictures(partial.read_bytes(), partial, format)
    return path


def render_from_source(store: Store, video_id: str, clips: Sequence[int], folder: Path) -> Path:
    path = folder / f"{thumbnail_name(video_id, clips)}-source.mp4"
    if not path.exists():
        with replacing(path) as partial:
            cut_from_source(store, video_id, clips, partial)
    return path


def cut_from_source(
    store: Store,
    video_id: str,
    clips: Sequence[int],
    path: Path,
    chapters: Sequence["av.container.Chapter"] = (),
) -> None:
    video, source = store.video_with_id(video_id), store.unchanged_source(video_id)
    if video is None:
        raise InputError("This video is no longer in the store.")
    if source is None:
        raise InputError(
            f"{store.path_of(video)} is offline, or has changed since it was indexed. "
            "Only its proxy video can be cut."
        )
    try:
        cut_source(source, sure_clips(clips, video.duration_seconds), path, chapters)
    except VideoError as error:
        raise InputError(f"{source} {error}.") from error


def clip_numbers(clips: Iterable[Clip]) -> list[int]:
    return [int(clip.start // CLIP_SECONDS) for clip in clips]


def thumbnail_name(video_id: str, clips: Sequence[int]) -> str:
    return f"{video_id}-{'_'.join(map(str, clips))}"


def named_thumbnail(name: str) -> tuple[str, list[int]]:
    video_id, _, clips = name.partition("-")
    return video_id, [int(clip) for clip in clips.split("_")]


def cut(
    store: Store,
    video_id: str,
    clips: Sequence[int],
    path: Path,
    chapters: Sequence["av.container.Chapter"] = (),
) -> None:
    """Write an MP4 of these clips, by packet copy."""
    with store.open_proxy_video(video_id) as whole, av.open(f"file:{path}", "w", "mp4") as target:
        target.set_chapters(list(chapters))
        stream = whole.streams.video[0]
        copy = target.add_stream_from_template(stream)
        assert stream.time_base is not None
        clip_ticks = int(CLIP_SECONDS / stream.time_base)
        for place, clip in enumerate(clips):
            start = clip * clip_ticks
            whole.seek(start, stream=stream)
            for packet in whole.demux(stream):
                if packet.pts is None or packet.pts >= start + clip_ticks:
                    break
                packet.pts = packet.dts = packet.pts - start + place * clip_ticks
                packet.stream = copy
                target.mux(packet)


def stills(movie: Path, times: Iterable[float]) -> Iterator[Image.Image]:
    """The frame at each time, of a file that we wrote."""
    with av.open(f"file:{movie}") as container:
        for time in times:
            container.seek(int(time * av.time_base))
            for frame in container.decode(video=0):
                if frame.time >= time:
                    break
            yield frame.to_image()


def _write_pictures(movie: bytes, path: Path, format: str) -> None:
    with av.open(io.BytesIO(movie), "r") as source:
        fps = source.streams.video[0].average_rate or Fraction(1)
        frames = list(source.decode(video=0))
    if format == "poster":
        frames[len(frames) // 2].to_image().save(path, "jpeg", quality=90)
        return
    pictures: list[Image.Image] = [frame.to_image() for frame in frames]
    # GIF counts in hundredths of a second. Rounding the times, not the steps, keeps the length.
    times = [10 * round(100 * frame / fps) for frame in range(len(pictures) + 1)]
    steps = [after - before for before, after in itertools.pairwise(times)]
    pictures[0].save(
        path, format, save_all=True, append_images=pictures[1:], duration=steps, loop=0
    )
