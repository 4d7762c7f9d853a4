"""Read tagged videos and people's summaries of them. docs/summaries.md has the layout."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.summary.metric import Tags
from gtpsearch.gtp.text import read_json_lines, read_text

SHOT_SECONDS = 5

_SUMMARY_NAME = re.compile(r"(?:(.+)_)?(?:(user)\d+|(oracle|system))\.(?:txt|json)", re.IGNORECASE)


@dataclass
class Summaries:
    """For one query, as shots counted from 0."""

    users: list[list[int]] = field(default_factory=list)
    oracle: list[int] | None = None
    system: list[int] | None = None


@dataclass
class TaggedVideo:
    """The columns of `tags` are the `concepts`. The query () has the generic summaries."""

    name: str
    concepts: list[str]
    tags: Tags
    queries: dict[tuple[str, ...], Summaries]


def read_tagged(folder: Path) -> list[TaggedVideo]:
    files = sorted(
        p for p in folder.absolute().rglob("[!.]*") if p.suffix.lower() in (".txt", ".json")
    )
    shots = {path.stem: _tags(path) for path in files if path.name == f"{path.parent.name}.txt"}
    if not shots:
        raise InputError(
            f"{folder} holds no tags. A video's go in NAME/NAME.txt, a line for each shot."
        )
    known = {tag for rows in shots.values() for row in rows for tag in row}
    for path in files:
        if path.name.lower() == "dictionary.txt":
            known.update(*_tags(path))
    concepts = sorted(known)
    videos = {
        name: TaggedVideo(
            name, concepts, np.array([[c in row for c in concepts] for row in rows], bool), {}
        )
        for name, rows in shots.items()
    }
    for path in files:
        if found := _SUMMARY_NAME.fullmatch(path.name):
            if (video := videos.get(path.parent.name)) is None:
                raise InputError(f"{path} has no tags: there is no {path.parent.name}.txt.")
            query = tuple(map(_tag, found[1].split("_"))) if found[1] else ()
            summaries, listed = video.queries.setdefault(query, Summaries()), _shots(path, video)
            if found[2]:
                summaries.users.append(listed)
            else:
                setattr(summaries, found[3].lower(), listed)
    return list(videos.values())


def _tag(text: str) -> str:
    return " ".join(text.strip().strip("'\"").casefold().split())


def _tags(path: Path) -> list[set[str]]:
    """A blank line is a shot without tags."""
    lines = read_text(path).rstrip().split("\n")
    if lines == [""]:
        raise InputError(f"{path} is empty.")
    return [set(map(_tag, re.split("[,;\t]", line))) - {""} for line in lines]


def _shots(path: Path, video: TaggedVideo) -> list[int]:
    count = len(video.tags)
    if path.suffix.lower() == ".json":
        rows = read_json_lines(path, _shots_of_clips)
        shots = sorted({min(shot, count - 1) for row in rows for shot in row})
    else:
        shots = list(_numbered(path, count))
    if not shots:
        raise InputError(f"{path} lists no shot.")
    return shots


def _numbered(path: Path, count: int) -> Iterator[int]:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if text := line.strip():
            if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= count):
                raise InputError(
                    f"{path}, line {number}: {text[:40]!r} is not a shot from 1 to {count}."
                )
            yield int(text) - 1


def _shots_of_clips(fields: dict[str, Any]) -> list[int]:
    try:
        return [max(0, int((c["start"] + c["end"]) / 2 // SHOT_SECONDS)) for c in fields["clips"]]
    except (KeyError, TypeError) as error:
        raise InputError("It must be what `gtpsearch summarize --json` prints.") from error
