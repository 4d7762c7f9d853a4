"""Write the store that the tests keep for this format: python -m scripts.sample_store

Once a format is released, its store is never written again.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path

from PIL import Image, ImageDraw

from gtpsearch.indexer import index
from gtpsearch.indexer.schema import FORMAT_VERSION
from scripts.footage import FPS, SIZE, write_video

STORES = Path(__file__).parent.parent / "tests/stores"
LIBRARY = Path("/tmp/gtpsearch-shapes")


def shape(sides: int, colour: str) -> Iterator[Image.Image]:
    """It glides across a white ground for 4 s."""
    for frame in range(4 * FPS):
        picture = Image.new("RGB", SIZE, "white")
        ImageDraw.Draw(picture).regular_polygon((160 + 4 * frame, 135, 100), sides, fill=colour)
        yield picture


def main() -> None:
    folder = STORES / f"v{FORMAT_VERSION}"
    LIBRARY.mkdir()
    try:
        write_video(LIBRARY / "shapes.mp4", [*shape(64, "red"), *shape(4, "blue")])
        write_video(LIBRARY / "triangle.mp4", shape(3, "green"))
        shutil.copy(LIBRARY / "triangle.mp4", LIBRARY / "triángulo.mp4")
        (LIBRARY / "shapes.en.srt").write_text("1\n00:00:04,500 --> 00:00:05,500\nFour corners\n")
        (LIBRARY / "broken.mp4").write_text("not a video")
        shutil.rmtree(folder, ignore_errors=True)
        index(LIBRARY, store=folder)
    finally:
        shutil.rmtree(LIBRARY)
    (folder / "gtpsearch.lock").unlink(missing_ok=True)


if __name__ == "__main__":
    main()
