"""Cut a thumbnail out of a proxy."""

import io
import itertools
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import av
from PIL import Image

from gtpsearch.gtp.errors import InputError, StoreError
from gtpsearch.gtp.files import replacing
from gtpsearch.gtp.timeline import CLIP_SECONDS
from gtpsearch.query.result import Clip, Result

SUFFIXES = {"mp4": ".mp4", "webp": ".webp", "gif": ".gif", "poster": ".jpg"}


def render(proxy: Path, result: Result, folder: Path, format: str) -> Path:
    """The file is named for its content, so one that exists is not made again."""
    if format not in SUFFIXES:
        raise InputError(f"The format is {format!r}; it must be one of {', '.join(SUFFIXES)}.")
    clips = result.clips
    if format == "poster":
        clips = (max(clips, key=lambda clip: clip.score),)
    path = folder / f"{thumbnail_name(result.id, clips)}{SUFFIXES[format]}"
    if path.exists():
        return path
    try:
        movie = cut(proxy, clip_numbers(clips))
    except av.FFmpegError as error:
        raise StoreError(
            f"Cannot read {proxy}, the proxy of {result.path}: {error.strerror}. Restore the "
            "file, or index into a new store."
        ) from error
    with replacing(path) as partial:
        if format == "mp4":
            partial.write_bytes(movie)
        else:
            _write_pictures(movie, partial, format)
    return path


def clip_numbers(clips: Sequence[Clip]) -> list[int]:
    return [int(clip.start // CLIP_SECONDS) for clip in clips]


def thumbnail_name(video_id: str, clips: Sequence[Clip]) -> str:
    return f"{video_id}-{'_'.join(map(str, clip_numbers(clips)))}"


def cut(proxy: Path, clips: Sequence[int]) -> bytes:
    """An MP4 of these clips, by packet copy."""
    movie = io.BytesIO()
    with av.open(f"file:{proxy}", format="mp4") as source, av.open(movie, "w", "mp4") as target:
        stream = source.streams.video[0]
        copy = target.add_stream_from_template(stream)
        assert stream.time_base is not None
        clip_ticks = int(CLIP_SECONDS / stream.time_base)
        for place, clip in enumerate(clips):
            start = clip * clip_ticks
            source.seek(start, stream=stream)
            for packet in source.demux(stream):
                if packet.pts is None or packet.pts >= start + clip_ticks:
                    break
                packet.pts = packet.dts = packet.pts - start + place * clip_ticks
                packet.stream = copy
                target.mux(packet)
    return movie.getvalue()


def _write_pictures(movie: bytes, path: Path, format: str) -> None:
    with av.open(io.BytesIO(movie), "r") as source:
        fps = source.streams.video[0].average_rate or Fraction(1)
        pictures: list[Image.Image] = [frame.to_image() for frame in source.decode(video=0)]
    if format == "poster":
        pictures[len(pictures) // 2].save(path, "jpeg", quality=90)
        return
    # GIF counts in hundredths of a second. Rounding the times, not the steps, keeps the length.
    times = [10 * round(100 * frame / fps) for frame in range(len(pictures) + 1)]
    steps = [after - before for before, after in itertools.pairwise(times)]
    pictures[0].save(
        path, format, save_all=True, append_images=pictures[1:], duration=steps, loop=0
    )
