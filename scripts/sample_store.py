"""Write a store for the tests to keep: python -m scripts.sample_store NAME

Run it with a release installed, once for each format. It needs `flite`, for the voice. The store's
source files are kept beside it, so that a test can index them again.
"""

import itertools
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import av
import httpx
from PIL import Image, ImageDraw, ImageOps

from gtpsearch.indexer import index
from gtpsearch.query import Cut, Searcher
from scripts.footage import FPS, SIZE, write_video
from scripts.servers import listening

STORES = Path(__file__).parent.parent / "tests/release/stores"
LIBRARY = Path("/tmp/gtpsearch-shapes")
SPOKEN = "The treasure is buried under the old lighthouse."


def shape(sides: int, colour: str) -> Iterator[Image.Image]:
    """It glides across a white ground for 4 s."""
    for frame in range(4 * FPS):
        picture = Image.new("RGB", SIZE, "white")
        ImageDraw.Draw(picture).regular_polygon((160 + 4 * frame, 135, 100), sides, fill=colour)
        yield picture


def write_talk(path: Path) -> None:
    """A hexagon, with a title and a voice."""
    silent, voice = write_video(path.with_name("silent.mp4"), shape(6, "orange")), LIBRARY / "a.wav"
    subprocess.run(["flite", "-voice", "slt", "-t", SPOKEN, "-o", voice], check=True)
    with av.open(silent) as pictures, av.open(voice) as sound, av.open(path, "w") as target:
        target.metadata["title"] = "Pirate stories"
        copy = target.add_stream_from_template(pictures.streams.video[0])
        track = target.add_stream("aac", 16_000, layout="mono")
        for packet in pictures.demux():
            if packet.size:
                packet.stream = copy
                target.mux(packet)
        for frame in (*sound.decode(audio=0), None):
            target.mux(track.encode(frame))
    silent.unlink()
    voice.unlink()


def annotate(folder: Path) -> None:
    with listening("serve", "--store", folder) as (url, _):
        client = httpx.Client(base_url=f"{url}/api/v1", timeout=60)
        video = client.get("search", params={"query": "four corners"}).json()["results"][0]["id"]
        client.post("tasks", json={"video": video, "query": "a red disc"}).raise_for_status()
        for name, starts in {"first": [0, 6], "second": [0, 6], "third": [2]}.items():
            chosen = {"video": video, "query": "both shapes", "annotator": name, "starts": starts}
            client.post("annotations", json=chosen).raise_for_status()


def collect(folder: Path) -> None:
    with Searcher(folder) as searcher:
        ids = {video.path.name: video.id for video in searcher.videos()}
        cuts = [Cut(ids["shapes.mp4"], 4.5, 6, note="the square"), Cut(ids["talk.mp4"], 0, 2)]
        searcher.collections["Best"] = cuts


def main(name: str) -> None:
    folder = STORES / name
    folder.mkdir()
    LIBRARY.mkdir()
    try:
        write_video(LIBRARY / "shapes.mp4", [*shape(64, "red"), *shape(4, "blue")])
        write_video(LIBRARY / "triangle.mp4", shape(3, "green"))
        write_talk(LIBRARY / "talk.mp4")
        shutil.copy(LIBRARY / "triangle.mp4", LIBRARY / "copy.mp4")
        (LIBRARY / "shapes.en.srt").write_text("1\n00:00:04,500 --> 00:00:05,500\nFour corners\n")
        (LIBRARY / "broken.mp4").write_text("not a video")
        glimpse = map(ImageOps.invert, itertools.islice(shape(5, "blue"), 3 * FPS // 4))
        write_video(LIBRARY / "2019-07-04 glimpse.mp4", [*glimpse, *shape(8, "brown")])
        index(LIBRARY, store=folder, transcribe=True, exclude="raw")
        rough = write_video(LIBRARY / "raw/rough.mp4", shape(7, "cyan"))
        index(store=folder, manifest={"asset-7": str(rough)}, quick=True)
        annotate(folder)
        collect(folder)
        shutil.copytree(LIBRARY, STORES / f"{name}-sources")
    finally:
        shutil.rmtree(LIBRARY)
    for unwanted in ("gtpsearch.lock", "url.key", "url.lock"):
        (folder / unwanted).unlink(missing_ok=True)


if __name__ == "__main__":
    main(sys.argv[1])
