"""Which analyses `index` wants, and in what order."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gtpsearch.indexer.analyses.base import Analysis
from gtpsearch.indexer.analyses.clips import Clips
from gtpsearch.indexer.analyses.decoding import Decoding
from gtpsearch.indexer.analyses.details import Details, DetailsWithClips
from gtpsearch.indexer.analyses.encodings import Encodings
from gtpsearch.indexer.analyses.shots import Shots, ShotsWithClips
from gtpsearch.indexer.analyses.speech import Speech
from gtpsearch.indexer.analyses.stills import Stills
from gtpsearch.indexer.analyses.subtitles import Subtitles
from gtpsearch.indexer.analyses.takeout import Takeout
from gtpsearch.indexer.report import Stage


@dataclass(frozen=True)
class Pass:
    """Analyses that share a job, and are saved together."""

    stage: Stage
    analyses: Sequence[Analysis]


def passes(head: Path, decoding: Decoding, speech_model: str | None) -> list[Pass]:
    """A new video is stored with the first, the quick pass. Each covers all videos in turn."""
    shots, encodings = ShotsWithClips(decoding), Encodings(head)
    return [
        Pass("indexing", [Stills(decoding), shots, encodings, DetailsWithClips()]),
        Pass("indexing", [Clips(decoding), shots, encodings]),
        *([] if speech_model is None else [Pass("transcribing", [Speech(speech_model)])]),
        Pass("indexing", [Shots(decoding), Details()]),
    ]


def of_side_files(subtitle_encoding: str | None = None) -> list[Analysis]:
    """These run for each file as soon as its video is in the store."""
    return [Subtitles(subtitle_encoding), Takeout()]


SIDE_FILE_SUFFIXES = frozenset(suffix for one in of_side_files() for suffix in one.suffixes)
