"""Large videos with ordinary motion and cuts, made from the six clips of DATA/clips."""

import io
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av

FPS = 30


@dataclass(frozen=True)
class Recipe:
    size: tuple[int, int]
    codec: str
    options: dict[str, str]
    megabits: int
    scene_seconds: int


FULL_HD = Recipe((1920, 1080), "libx264", {"preset": "veryfast"}, 8, 8)
UHD = Recipe(
    (3840, 2160), "libx265", {"preset": "ultrafast", "x265-params": "log-level=none"}, 25, 4
)


def write_large(path: Path, clips: Path, recipe: Recipe, seconds: int) -> Path:
    """One reel of the clips, scaled up and played at 30 fps, repeats until the time is filled."""
    if not path.exists():
        reel = path.with_name(f".{recipe.codec}.mp4")
        if not reel.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            reel.write_bytes(_reel(clips, recipe))
        repeat(reel, path, seconds)
    return path


def repeat(source: Path, target: Path, seconds: int) -> None:
    with av.open(source) as once, av.open(target, "w") as repeated:
        stream = once.streams.video[0]
        assert stream.time_base is not None
        assert stream.duration is not None
        copy = repeated.add_stream_from_template(stream)
        for shift in itertools.count(0, stream.duration):
            once.seek(0)
            for packet in once.demux(stream):
                if packet.pts is None or packet.dts is None:
                    continue
                if (packet.dts + shift) * stream.time_base >= seconds - Fraction(2, FPS):
                    return
                packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, copy
                repeated.mux(packet)


def _reel(clips: Path, recipe: Recipe) -> bytes:
    movie = io.BytesIO()
    with av.open(movie, "w", "mp4") as container:
        stream = container.add_stream(recipe.codec, FPS, options=recipe.options)
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height = recipe.size
        stream.bit_rate = recipe.megabits * 10**6
        stream.thread_type = "FRAME"
        for number, frame in enumerate(_frames(clips, recipe.scene_seconds)):
            large = frame.reformat(*recipe.size, "yuv420p")
            large.pts, large.time_base = number, Fraction(1, FPS)
            large.pict_type = av.video.frame.PictureType.NONE
            container.mux(stream.encode(large))
        container.mux(stream.encode(None))
    return movie.getvalue()


def _frames(clips: Path, scene_seconds: int) -> Iterator[av.VideoFrame]:
    for path in sorted(clips.glob("*.mp4")):
        with av.open(path) as container:
            yield from itertools.islice(container.decode(video=0), scene_seconds * FPS)
