"""Read label files, which say which sentences go with which videos."""

import json
import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.text import clean_sentence, read_json_lines, text_field
from gtpsearch.gtp.timeline import clips_starting_at
from gtpsearch.gtp.training.labels import paper
from gtpsearch.gtp.training.labels.label import MAX_SECONDS, SPLITS, Label

_KEYS = ("video", "query", "start", "end", "thumbnails", "captions", "split", "source")


def read_labels(
    paths: Iterable[Path], captions_per_video: int, videos: Path | None = None
) -> dict[Path, list[Label]]:
    """The labels of each file. `videos` is for those in the GTP paper's format."""
    return {
        file: paper.read_paper_labels(file, videos)
        if file.suffix.lower() in paper.SUFFIXES
        else read_json_lines(file, partial(_label, file.parent, captions_per_video), keys=_KEYS)
        for path in paths
        for file in (_files_in(path) if os.path.isdir(path) else [path])
    }


def _files_in(folder: Path) -> list[Path]:
    """A text file counts only if it is named for a split, so that a README does not."""
    files = [
        file
        for file in sorted(folder.glob("[!.]*"))
        if file.suffix.lower() == ".jsonl"
        or (file.suffix.lower() in paper.SUFFIXES and paper.split_of(file))
    ]
    if not files:
        raise InputError(f"{folder} holds no .jsonl file of labels, and none like anno_train.txt.")
    return files


def _label(folder: Path, captions_per_video: int, fields: dict[str, Any]) -> Label:
    fields = {name: value for name, value in fields.items() if value is not None}
    if miscased := [key for key in fields if key not in _KEYS and key.lower() in _KEYS]:
        raise InputError(f'Write "{miscased[0]}" in lower case.')
    name = text_field(fields, "video")
    video = name if "://" in name else (folder / name).absolute()
    if isinstance(video, Path) and not os.path.isfile(video):  # noqa: PTH113
        raise InputError(f"There is no file {video}. Paths are relative to the label file.")
    split = fields.get("split")
    if split not in (None, *SPLITS):
        raise InputError(f'"split" is {json.dumps(split)}; it must be one of {", ".join(SPLITS)}.')
    source = str(fields.get("source") or video)
    if "captions" in fields:
        captions = _captions(fields)
        some = _spread(captions, captions_per_video)
        return Label(video, source, split, captions=some, all_captions=captions)
    query = clean_sentence(text_field(fields, "query"))
    if "thumbnails" in fields:
        if "start" in fields or "end" in fields:
            raise InputError('Give either "thumbnails", or "start" and "end".')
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


def _captions(fields: dict[str, Any]) -> tuple[str, ...]:
    captions = fields["captions"]
    if not (isinstance(captions, list) and captions and all(isinstance(c, str) for c in captions)):
        raise InputError('"captions" must be a list of sentences.')
    # A blank one among others is passed over.
    return tuple(map(clean_sentence, [c for c in captions if c.strip()] or captions))


def _spread(captions: tuple[str, ...], most: int) -> tuple[str, ...]:
    """Evenly over the list, because neighbours in a sorted list are much alike."""
    distinct = list(dict.fromkeys(captions))
    count = min(most, len(distinct))
    return tuple(distinct[n * len(distinct) // count] for n in range(count))


def _seconds(fields: dict[str, Any], name: str) -> float:
    value = fields.get(name)
    if (
        isinstance(value, bool)
        or not isinstance(value, int | float)
        or not 0 <= value < MAX_SECONDS
    ):
        raise InputError(f'"{name}" is {json.dumps(value):.60}; it must be a number of seconds.')
    return float(value)
