"""The cost of `index` on an unchanged library: python -m benchmarks.scale.unchanged FOLDER

The libraries and their stores are made in FOLDER, and are used again if they are there. A million
files take 1.5 GB. Videos, subtitles and proxy videos are hard links, since only their sizes and
times are looked at. The stores have no clips or lines, and the vector index is left out.
"""

import argparse
import hashlib
import os
import sys
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sa

from benchmarks.measure import Cost, measure
from gtpsearch.gtp.files import short_id
from gtpsearch.gtp.head.file import SHIPPED_HEAD
from gtpsearch.indexer.analyses.decoding import Decoding
from gtpsearch.indexer.analyses.passes import passes
from gtpsearch.indexer.analyses.subtitles import Subtitles
from gtpsearch.indexer.layout import DATABASE_NAME, proxy_video_name
from gtpsearch.indexer.outputs import SHOTS
from gtpsearch.indexer.scheduling.plan import record_of
from gtpsearch.indexer.sources.files import SourceFile
from gtpsearch.indexer.store import schema
from gtpsearch.indexer.store.names import read_name
from gtpsearch.indexer.store.writer import open_writer

SIZES = (10_000, 100_000, 1_000_000)
FILES_PER_FOLDER = 100
ONE_WITH_SUBTITLES_IN = 10

_FILE_BYTES = 1000
_FILES_PER_ORIGINAL = 10_000  # File systems limit the links to one file.
_FACTS = {"duration_seconds": 2, "width": 1280, "height": 720, "fps": 30, "has_sound": False}
_COMMAND = """
from gtpsearch.indexer.vectors import VectorIndex
from gtpsearch.integrations.cli import main
VectorIndex.sync = lambda self, **_: True
main()
"""


def build(library: Path, store: Path, count: int, per_folder: int) -> None:
    """Each file is a video of its own, which has had every pass."""
    with open_writer(store) as writer, writer.store.database.engine.begin() as connection:
        for first in range(1, count + 1, _FILES_PER_ORIGINAL):
            (original := store / "original").write_bytes(bytes(_FILE_BYTES))
            source = SourceFile.at(original, str(library))
            numbers = range(first, min(first + _FILES_PER_ORIGINAL, count + 1))
            _add(connection, source, store, numbers, per_folder)
            original.unlink()
        wanted = (one for some in passes(SHIPPED_HEAD, Decoding(), None) for one in some.analyses)
        records = {analysis.kind: record_of(analysis) for analysis in wanted}
        records[SHOTS] = replace(records[SHOTS], state=f"{_FILE_BYTES} 0")
        for record in (*records.values(), read_name(source)[0]):
            row = {name: sa.literal(value) for name, value in vars(record).items() if value}
            own = {"video": schema.files.c.video, "saved_us": schema.files.c.video}
            columns = row | own | ({"file": schema.files.c.path} if record.file else {})
            rows = sa.select(*columns.values()).order_by(schema.files.c.video)
            connection.execute(schema.analyses.insert().from_select(list(columns), rows))
    with open_writer(store) as writer:
        writer.remember_folder(library, [])


def _add(
    connection: sa.Connection, original: SourceFile, store: Path, numbers: range, per_folder: int
) -> None:
    def link(name: str) -> bytes:
        try:
            os.link(str(original.path), name)
        except FileNotFoundError:
            Path(name).parent.mkdir(parents=True)
            os.link(str(original.path), name)
        return os.fsencode(name)

    facts = {"size_bytes": original.size_bytes, "modified_ns": original.modified_ns}
    read = vars(record_of(Subtitles())) | {"state": " ".join(map(str, facts.values()))}
    place = {"root": os.fsencode(original.root), "mount": os.fsencode(original.mount)}
    videos, files, subtitles = [], [], []
    for number in numbers:
        video_id = short_id(hashlib.sha256(b"%d" % number).hexdigest())
        link(f"{store}/{proxy_video_name(video_id)}")
        folder = (number - 1) // per_folder
        stem = f"{original.root}/shelf {folder // 100}/event {folder}/VID_{number}"
        videos.append({"number": number, "id": video_id, **_FACTS})
        files.append({"video": number, "path": (path := link(f"{stem}.mp4")), **facts, **place})
        if number % ONE_WITH_SUBTITLES_IN == 1:
            names = {"file": path, "side_file": link(f"{stem}.srt")}
            subtitles.append({**read, **names, "video": number, "saved_us": number})
    connection.execute(schema.videos.insert(), videos)
    connection.execute(schema.files.insert(), files)
    connection.execute(schema.analyses.insert(), subtitles)


def index_cost(store: Path, *paths: Path) -> Cost:
    """A file that was read would fail, and that would be written to the store."""
    before = (store / DATABASE_NAME).stat().st_mtime_ns
    command = (sys.executable, "-c", _COMMAND, "index", *paths, "--store", store)
    cost = measure(*command, every_seconds=0.1)
    assert (store / DATABASE_NAME).stat().st_mtime_ns == before, "The store has changed."
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--files", type=int, nargs="+", default=SIZES)
    parser.add_argument("--per-folder", type=int, default=FILES_PER_FOLDER)
    arguments = parser.parse_args()
    print("| Files | Command | Peak MB | Seconds | Processor seconds |")
    for count in arguments.files:
        place = arguments.folder.resolve() / f"{count} by {arguments.per_folder}"
        library, store = place / "library", place / "store"
        if not place.exists():
            build(library, store, count, arguments.per_folder)
        for command, paths in (("index FOLDER", [library]), ("index", [])):
            cost = index_cost(store, *paths)
            print(
                f"| {count:,} | `{command}` | {1000 * cost.gigabytes:.0f} | {cost.seconds:.1f} "
                f"| {cost.processor_seconds():.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
