"""Kill the indexer at random moments: python -m benchmarks.kills DATA WORK

After each `kill -9`, no process may stay and no finished video may be lost or computed again. Each
store that is finished this way must equal that of an undisturbed run, and answer as it does.
"""

import contextlib
import itertools
import json
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import psutil

from gtpsearch.gtp.files import fingerprint
from gtpsearch.indexer.layout import DATABASE_NAME
from gtpsearch.query import Searcher
from scripts.footage import play, write_video
from scripts.servers import GTPSEARCH

KILLS = 30
VIDEOS = 60
VICTIMS = {
    "the command": slice(1),
    "Ray's driver": slice(1, 2),
    "both": slice(2),
    "every process": slice(None),
}
LINGERED = dict.fromkeys(VICTIMS, 0.0)


def survivors(earlier: list[psutil.Process], home: str | None) -> list[psutil.Process]:
    """Also any that started too late to be listed: all of Ray's run in its private home."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            ours = process in earlier or (home and process.cwd().startswith(home))
            found += [process] if ours and process.status() != psutil.STATUS_ZOMBIE else []
    return found


def index_until(library: Path, store: Path, seconds: float | None, victim: str) -> bool:
    """Whether the run was killed."""
    command = psutil.Popen(
        [str(GTPSEARCH), "index", str(library), "--store", str(store)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    with contextlib.suppress(psutil.TimeoutExpired):
        assert command.wait(seconds) == 0
        return False
    everyone = [command, *command.children(recursive=True)]
    home = everyone[1].cwd() if everyone[1:] else None
    for process in everyone[VICTIMS[victim]] or everyone:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    command.wait(30)
    killed = time.monotonic()
    while left := survivors(everyone, home):
        assert time.monotonic() < killed + 120, f"After killing {victim}, these stayed: {left}"
        time.sleep(0.1)
    LINGERED[victim] = max(LINGERED[victim], round(time.monotonic() - killed, 1))
    return True


def rows(store: Path, query: str) -> set[tuple[object, ...]]:
    if not (store / DATABASE_NAME).exists():
        return set()
    with contextlib.closing(sqlite3.connect(store / DATABASE_NAME)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        made = connection.execute("SELECT * FROM sqlite_master").fetchone()
        return set(connection.execute(query)) if made else set()


def finished_in(store: Path) -> set[tuple[object, ...]]:
    """The videos, and when each had its full pass."""
    refined = (
        "SELECT video, saved_us FROM analyses WHERE kind = 'clips' AND maker NOT LIKE '%quick'"
    )
    return rows(store, "SELECT number, id FROM videos") | rows(store, refined)


def contents(store: Path, texts: list[str]) -> object:
    with Searcher(store) as searcher:
        answers = [searcher.search(text, k=1000, all=True) for text in texts]
    return (
        rows(store, "SELECT id, clip, feature, encoding FROM videos JOIN clips ON video = number"),
        rows(store, "SELECT id, path FROM videos JOIN files ON video = number"),
        rows(store, "SELECT path, reason FROM failures"),
        {fingerprint(path) for path in store.glob("proxies/*/*")},
        [[(r.id, round(r.score, 4), [c.start for c in r.clips]) for r in a] for a in answers],
    )


def main(data: Path, work: Path) -> None:
    shutil.rmtree(work := work / "kills", ignore_errors=True)
    library = work / "library"
    for source in sorted((data / "msrvtt/videos").iterdir())[:VIDEOS]:
        write_video(library / source.name, play(source, 3, 2), 2)  # Short, so writes are frequent.
    shutil.copy(next(library.iterdir()), library / "copy.mp4")
    (library / "broken.mp4").write_text("not a video")
    lines = (data / "msrvtt/queries.jsonl").read_text(encoding="utf-8").splitlines()
    texts = [json.loads(line)["query"] for line in lines[:5]]

    started = time.monotonic()
    index_until(library, work / "undisturbed", None, "both")
    whole_seconds, expected = time.monotonic() - started, contents(work / "undisturbed", texts)
    choose, kills, after_progress, in_full_pass = random.Random(0), 0, 0, 0
    for stores in itertools.count(1):
        store = work / f"store{stores}"
        finished: set[tuple[object, ...]] = set()
        while index_until(
            library,
            store,
            choose.uniform(0, 0.6 * whole_seconds) if kills < KILLS else None,
            list(VICTIMS)[kills % len(VICTIMS)],
        ):
            now = finished_in(store)
            assert finished <= now, "Finished work was lost, or done again."
            kills, after_progress, finished = kills + 1, after_progress + (now != finished), now
            in_full_pass += len(now) > VIDEOS
        assert finished <= finished_in(store)
        assert contents(store, texts) == expected
        if kills == KILLS:
            break
    print(
        f"{kills} kills, {after_progress} of them after that run had stored a video, and "
        f"{in_full_pass} in the full pass. No process stayed, and "
        f"all {stores} stores equal the undisturbed one."
    )
    print(f"The longest that a process lingered, in seconds, by victim: {LINGERED}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
