"""Read the GTP paper's annotations: one tab-separated line for each segment of a video."""

import json
import logging
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.files import VIDEO_SUFFIXES
from gtpsearch.gtp.text import clean_sentence, read_lines
from gtpsearch.gtp.timeline import MAX_PICKS
from gtpsearch.gtp.training.labels.label import MAX_SECONDS, SPLITS, Label

SUFFIXES = (".txt", ".tsv")

_MAX_SEGMENT_SECONDS = 3600
_SPLITS = {split: split for split in SPLITS} | {"valid": "val", "validation": "val"}

_log = logging.getLogger(__name__)


def split_of(path: Path) -> str | None:
    """The paper's files are named for theirs, as in filtered_anno_train.txt."""
    words = re.findall("[a-z]+", path.stem.lower())
    return next((_SPLITS[word] for word in reversed(words) if word in _SPLITS), None)


def read_paper_labels(path: Path, videos: Path | None) -> list[Label]:
    """The folder `videos` holds each under its name, with any video suffix. Few people have all."""
    labels = read_lines(path, partial(_label, split_of(path)))
    if videos is None:
        return labels
    files = [file for file in sorted(videos.iterdir()) if file.suffix.lower() in VIDEO_SUFFIXES]
    named = {name: file.absolute() for file in files for name in (file.stem, file.name)}
    found = [replace(label, video=named[label.source]) for label in labels if label.source in named]
    if not files:
        raise InputError(f"{videos} holds no video file.")
    if len(found) < len(labels):
        _log.warning(
            "Left out %d of %d lines of %s, whose videos are not in %s.",
            *(len(labels) - len(found), len(labels), path, videos),
        )
    return found


def _label(split: str | None, line: str) -> Label:
    """A fifth field is the consistency, which follows from the lists."""
    fields = [field.strip(' "') for field in line.split("\t")]  # A spreadsheet adds quotes.
    if len(fields) not in (4, 5):
        raise InputError(
            "The GTP paper's format has a video, [start,end], a sentence and lists of clips, with "
            f"tabs between them. This line has {len(fields) - 1} tabs. JSON Lines go in a .jsonl."
        )
    name, segment, sentence, lists = fields[:4]
    return Label(None, name, split, clean_sentence(sentence), _segment(segment), (), _clips(lists))


def _segment(text: str) -> tuple[float, float]:
    match _parsed(text):
        case [int() | float() as start, int() | float() as end] if 0 <= start < end < MAX_SECONDS:
            if end - start > _MAX_SEGMENT_SECONDS:
                raise InputError(f"The segment is over the limit of {_MAX_SEGMENT_SECONDS} s.")
            return float(start), float(end)
    raise InputError(f"The segment is {text!r:.60}; it must be [start,end] in seconds.")


def _clips(text: str) -> tuple[list[int], ...]:
    def is_thumbnail(clips: object) -> bool:
        return (
            isinstance(clips, list)
            and 1 <= len(clips) <= MAX_PICKS
            and all(type(clip) is int and clip >= 1 for clip in clips)
        )

    if not (isinstance(lists := _parsed(text), list) and lists and all(map(is_thumbnail, lists))):
        raise InputError(
            f"The clips are {text!r:.60}; each annotator has a list of 1 to {MAX_PICKS}, counted "
            "from 1, as in [[1, 2], [2, 5]]."
        )
    return tuple(sorted({clip - 1 for clip in clips}) for clips in lists)


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
