"""Read label files: JSON Lines that say which sentences go with which videos."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.text import clean_sentence, read_json_lines, text_field
from gtpsearch.gtp.timeline import clips_starting_at

SPLITS = ("train", "val", "test")


@dataclass(frozen=True)
class Label:
    """One line. Videos of one `source` were cut from the same footage.

    A `query` describes the `interval` of the video, or the clips of people's `thumbnails`. With
    neither, it is a search that should find the video. `captions` describe the whole of a short
    video.
    """

    video: Path | str
    source: str
    split: str | None
    query: str | None = None
    interval: tuple[float, float] | None = None
    captions: tuple[str, ...] = ()
    thumbnails: tuple[list[int], ...] = ()

    @property
    def sentences(self) -> tuple[str, ...]:
        return self.captions if self.query is None else (self.query,)


def read_labels(paths: Iterable[Path], captions_per_video: int) -> dict[Path, list[Label]]:
    """The labels of each file, where a folder stands for its .jsonl files."""
    files = []
    for path in paths:
        inside = sorted(path.glob("[!.]*.jsonl")) if path.is_dir() else [path]
        if not inside:
            raise InputError(f"{path} holds no .jsonl file of labels.")
        files += inside
    return {
        file: read_json_lines(file, partial(_label, file.parent, captions_per_video))
        for file in files
    }


def _label(folder: Path, captions_per_video: int, fields: dict[str, Any]) -> Label:
    fields = {name: value for name, value in fields.items() if value is not None}
    name = text_field(fields, "video")
    video = name if "://" in name else (folder / name).absolute()
    if isinstance(video, Path) and not video.is_file():
        raise InputError(f"There is no file {video}. Paths are relative to the label file.")
    split = fields.get("split")
    if split not in (None, *SPLITS):
        raise InputError(f'"split" is {json.dumps(split)}; it must be one of {", ".join(SPLITS)}.')
    source = str(fields.get("source") or video)
    if "captions" in fields:
        return Label(video, source, split, captions=_captions(fields, captions_per_video))
    query = clean_sentence(text_field(fields, "query"))
    if "thumbnails" in fields:
        if not (isinstance(chosen := fields["thumbnails"], dict) and chosen):
            raise InputError(
                '"thumbnails" must give each annotator\'s clips, as in {"ann": [0, 4]}.'
            )
        return Label(
            video, source, split, query, thumbnails=tuple(map(clips_starting_at, chosen.values()))
        )
    if "start" not in fields and "end" not in fields:
        return Label(video, source, split, query)
    start, end = _seconds(fields, "start"), _seconds(fields, "end")
    if end <= start:
        raise InputError(f'"end" ({end:g}) must come after "start" ({start:g}).')
    return Label(video, source, split, query, (start, end))


def _captions(fields: dict[str, Any], most: int) -> tuple[str, ...]:
    """Spread evenly over the list, because neighbours in a sorted list are much alike."""
    captions = fields["captions"]
    if not (isinstance(captions, list) and captions and all(isinstance(c, str) for c in captions)):
        raise InputError('"captions" must be a list of sentences.')
    distinct = list(dict.fromkeys(captions))
    count = min(most, len(distinct))
    return tuple(clean_sentence(distinct[n * len(distinct) // count]) for n in range(count))


def _seconds(fields: dict[str, Any], name: str) -> float:
    value = fields.get(name)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise InputError(f'"{name}" is {json.dumps(value)}; it must be a number of seconds.')
    return float(value)
