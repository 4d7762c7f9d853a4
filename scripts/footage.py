"""Make video files from other videos and from photos, for the demo, tests and benchmarks."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
from PIL import Image, ImageOps

FPS = 10
SIZE = (480, 270)


def write_video(path: Path, pictures: Iterable[Image.Image], fps: int = FPS) -> Path:
    """Each picture is stretched to SIZE."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w") as container:
        stream = container.add_stream("libx264", fps, options={"crf": "20", "preset": "veryfast"})
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height = SIZE
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_image(picture.resize(SIZE))))
        container.mux(stream.encode(None))
    return path


def play(path: Path, seconds: float, fps: int = FPS) -> Iterator[Image.Image]:
    """The first `seconds` of a video at `fps`, or all of it if it is shorter."""
    shown = 0
    with av.open(f"file:{path}") as container:
        for frame, following in itertools.pairwise(container.decode(video=0)):
            while shown / fps < following.time:
                if shown >= seconds * fps:
                    return
                yield frame.to_image(width=SIZE[0], height=SIZE[1])
                shown += 1


def zoom(photo: Path, seconds: float) -> Iterator[Image.Image]:
    """A slow zoom into a photo."""
    with Image.open(photo) as image:
        picture = image.convert("RGB")
    frames = round(seconds * FPS)
    for frame in range(frames):
        yield ImageOps.fit(picture, SIZE, bleed=0.15 * frame / frames, centering=(0.5, 0.3))
