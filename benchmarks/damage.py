"""Damage each kind of file in a store in turn: python -m benchmarks.damage DATA WORK

Each command then gives the answer of the whole store ("right"), the same less one thumbnail with a
warning ("warns"), or stops with one line that names the store's file or folder ("says"). Anything
else is a FAULT. The last column is a search after `index`.
"""

import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import httpx
from PIL import Image

from gtpsearch.gtp.files import thumbnails_folder
from gtpsearch.gtp.head.file import SHIPPED_HEAD
from scripts.footage import play
from scripts.servers import GTPSEARCH, listening

SENTENCE = "a dog runs"
FILES = ("gtpsearch.db", "proxies/*/*", "heads/*", "vectors-*/*", "url.key", "gtpsearch.lock")
DAMAGES: dict[str, Callable[[Path], None]] = {
    "deleted": Path.unlink,
    "emptied": lambda path: os.truncate(path, 0),
    "halved": lambda path: os.truncate(path, path.stat().st_size // 2),
    "end cut": lambda path: os.truncate(path, max(1, path.stat().st_size - 3000)),
}


def ask(store: Path, *arguments: object) -> tuple[object, str]:
    """Its answer, or else None, and what it said beside that."""
    shutil.rmtree(thumbnails_folder(), ignore_errors=True)
    command = [str(part) for part in (GTPSEARCH, *arguments, "--store", store)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if arguments[0] == "query" and done.returncode == 0:
        results = json.loads(done.stdout)["results"]
        return [
            (r["id"], round(r["score"], 2), r["spans"], bool(r["thumbnail"])) for r in results
        ], done.stderr
    if arguments[0] == "status" and done.stdout:
        found = json.loads(done.stdout)
        return (found["videos"], found["clips"], found["damaged"]), " ".join(found["damaged"])
    return None if done.returncode else "done", done.stderr


def serve(store: Path) -> tuple[object, str]:
    shutil.rmtree(thumbnails_folder(), ignore_errors=True)
    try:
        with (
            listening("serve", "--store", store) as (url, log),
            httpx.Client(base_url=url) as client,
        ):
            results = client.get("/api/v1/search", params={"query": SENTENCE, "all": True})
            answer = []
            for r in results.raise_for_status().json()["results"]:
                targets = (r["urls"]["mp4"], f"/api/v1/videos/{r['id']}/proxy")
                (plays,) = {client.get(target).is_success for target in targets}
                answer.append((r["id"], round(r["score"], 2), r["spans"], plays))
            return answer, log.read_text()
    except RuntimeError as error:
        return None, str(error)


def verdict(store: Path, whole: object, answer: object, said: str) -> str:
    names_it = str(store) in said
    if "Traceback" in said:
        return "FAULT"
    if answer == whole:
        return "right"
    if answer is None:
        return "says" if names_it and "Error: " in said and "Errno" not in said else "FAULT"
    if isinstance(answer, list) and isinstance(whole, list):
        # The video without a thumbnail keeps its place. Its score can lack the match of pixels.
        changed = [(a, b) for a, b in zip(answer, whole, strict=True) if a != b]
        only_one = [(a[0] == b[0], a[-1]) for a, b in changed] == [(True, False)]
        return "warns" if names_it and only_one else "FAULT"
    return "warns" if names_it else "FAULT"


def main(data: Path, work: Path) -> None:
    sound, store, picture = work / "sound", work / "store", work / "frame.png"
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir(parents=True)
    videos = [data / "clips" / f"{name}.mp4" for name in ("dog", "coffee")]
    frame: Image.Image = next(play(videos[0], 1))
    frame.save(picture)
    ask(sound, "index", *videos, "--head", shutil.copy(SHIPPED_HEAD, work))
    commands: dict[str, Callable[[Path], tuple[object, str]]] = {
        "query": lambda at: ask(at, "query", SENTENCE, "--all", "--json"),
        "--image": lambda at: ask(at, "query", "--image", picture, "--all", "--json"),
        "serve": serve,
        "status": lambda at: ask(at, "status", "--json"),
        "--check": lambda at: ask(at, "status", "--check", "--json"),
        "index": lambda at: ask(at, "index"),
    }
    whole = {name: command(sound)[0] for name, command in commands.items()}
    assert all(whole.values()), whole
    (sound / "gtpsearch.lock").touch()
    counts, messages = Counter[str](), dict[str, None]()
    print(f"{'':26}", *(f"{name:8}" for name in (*commands, "then")))
    for pattern in FILES:
        for damage, do in DAMAGES.items():
            row = []
            for name in (*commands, None):
                if name:  # Each meets the damage itself, and not what another has mended.
                    shutil.rmtree(store, ignore_errors=True)
                    do(min(shutil.copytree(sound, store).glob(pattern)))
                answer, said = commands[name or "query"](store)
                row.append(verdict(store, whole[name or "query"], answer, said))
                if row[-1] != "right":
                    messages[said.strip().rpartition("\n" if answer is None else "\0")[2]] = None
            counts.update(row)
            print(f"{pattern:17} {damage:8}", *(f"{cell:8}" for cell in row), flush=True)
    print(dict(counts), *messages, sep="\n")
    sys.exit(counts["FAULT"] > 0)


if __name__ == "__main__":
    main(*(Path(argument).absolute() for argument in sys.argv[1:3]))
