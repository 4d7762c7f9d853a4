"""The cost of browsing at 500 and at 50,000 videos: python -m benchmarks.browsing

Run nothing else meanwhile. The API answers in this process, and the head picks each page's
thumbnails. No backbone is loaded. The stores take about 1 GB in the temporary folder.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sa
from starlette.testclient import TestClient

from benchmarks.scale.store import add_video
from gtpsearch.gtp.backbone.spec import FEATURE_SIZE
from gtpsearch.gtp.head.file import SHIPPED_HEAD
from gtpsearch.gtp.head.selection import open_head
from gtpsearch.gtp.runtimes.on_numpy import unit
from gtpsearch.indexer.sources.locations import locate, to_bytes
from gtpsearch.indexer.store import schema
from gtpsearch.indexer.store.writer import open_writer
from gtpsearch.integrations.http.app import search_app
from gtpsearch.integrations.http.library import Library

CLIPS = 8
PAGE = 24
REPEATS = 9
YEARS = (2006, 2026)
VIDEOS_PER_FOLDER = 25

_ROOT = locate("/videos")


def build(place: Path, count: int) -> None:
    """Copies of one video's rows. Dates are random, and folders are by year and then by event.

    The month and the folder that are asked for hold a full page at any size.
    """
    random = np.random.default_rng(0)
    features = unit(random.standard_normal((CLIPS, FEATURE_SIZE), np.float32)).astype(np.float16)
    encodings = open_head(SHIPPED_HEAD, "cpu").encode_video(features)
    first, last = (datetime(year, 1, 1).timestamp() for year in YEARS)
    dates = random.uniform(first, last, count)
    dates[: 2 * PAGE] = datetime(2019, 7, 4).timestamp() + np.arange(2 * PAGE)
    with open_writer(place) as writer:
        (proxy_video := place / "proxy.mp4").touch()
        add_video(writer, "first.mp4", features, encodings, proxy_video)
        with writer.store.database.engine.begin() as connection:
            _multiply(connection, dates.tolist())


def _multiply(connection: sa.Connection, dates: Sequence[float]) -> None:
    """Every other video states its date, and the rest have only their file's."""
    (video,) = connection.execute(schema.videos.select()).mappings()
    connection.execute(schema.files.delete())
    videos, files, ranks = [], [], np.argsort(np.argsort(dates))
    for number, (date, rank) in enumerate(zip(dates, ranks, strict=True), 1):
        recorded = date if number % 2 == 0 else None
        videos.append({**video, "number": number, "id": f"{number:020x}", "recorded": recorded})
        folder = f"{datetime.fromtimestamp(date).year}/event {rank // VIDEOS_PER_FOLDER}"
        path = to_bytes(_ROOT / folder / f"VID_{number}.mp4")
        facts = {"size_bytes": 1, "modified_ns": int(1e9 * date), "mount": b"/"}
        files.append({"path": path, "video": number, "root": to_bytes(_ROOT), **facts})
    connection.execute(schema.videos.insert(), videos[1:])
    connection.execute(schema.files.insert(), files)
    for table in (schema.clips, schema.shots, schema.analyses):
        kept = [column for column in table.c if column.name not in ("number", "video")]
        rows = sa.select(schema.videos.c.number, *kept).join_from(schema.videos, table, sa.true())
        rows = rows.where(table.c.video == 1, schema.videos.c.number > 1)
        connection.execute(table.insert().from_select([table.c.video, *kept], rows))


def requests(count: int) -> dict[str, tuple[str, Mapping[str, Any]]]:
    month, folder = {"since": "2019-07", "until": "2019-07"}, {"folder": str(_ROOT / "2019")}
    return {
        "Overview": ("overview", {}),
        "Overview of a month": ("overview", month),
        "Overview of the top folder": ("overview", {"folder": str(_ROOT)}),
        "Overview of a folder": ("overview", folder),
        "First page": ("videos", {"k": PAGE}),
        "Last page": ("videos", {"k": PAGE, "offset": count - PAGE}),
        "Page of a month": ("videos", {"k": PAGE, **month}),
        "Page of a folder": ("videos", {"k": PAGE, **folder}),
        "Page of a folder, by its own name": ("videos", {"k": PAGE, "folder": "2019"}),
    }


def milliseconds(client: TestClient, route: str, parameters: Mapping[str, Any]) -> float:
    started = time.perf_counter()
    answer = client.get(route, params=parameters)
    took = 1000 * (time.perf_counter() - started)
    assert answer.status_code == 200, answer.text
    assert route == "overview" or len(answer.json()["results"]) == PAGE
    return took


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--videos", type=int, default=50_000, help="the larger size")
    sizes = (500, parser.parse_args().videos)
    with ExitStack() as stack:
        folder, clients = Path(stack.enter_context(tempfile.TemporaryDirectory())), []
        for number, size in enumerate(sizes):
            build(place := folder / str(number), size)
            stack.callback((library := Library(place)).close)
            client = TestClient(search_app(library, None), "http://localhost/api/v1")
            clients.append((client, requests(size)))
            milliseconds(client, *requests(size)["First page"])  # This loads the head.
        print(f"| Median of {REPEATS} | ms, {sizes[0]:,} videos | ms, {sizes[1]:,} | Ratio |")
        for name in requests(0):
            # The stores take turns, so that a busy moment costs each the same.
            turns = [[milliseconds(c, *own[name]) for c, own in clients] for _ in range(REPEATS)]
            small, large = map(statistics.median, zip(*turns, strict=True))
            print(f"| {name} | {small:.0f} | {large:.0f} | {large / small:.1f} |", flush=True)


if __name__ == "__main__":
    main()
