"""Which analyses `index` wants, and in what order."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gtpsearch.indexer.analyses.base import Analysis
from gtpsearch.indexer.analyses.clips import Clips
from gtpsearch.indexer.analyses.decoding import Decoding
from gtpsearch.indexer.analyses.details import Details
from gtpsearch.indexer.analyses.encodings import Encodings
from gtpsearch.indexer.analyses.shots import Shots, ShotsWithClips
from gtpsearch.indexer.analyses.speech import Speech
from gtpsearch.indexer.analyses.subtitles import Subtitles
from gtpsearch.indexer.report import Stage


@dataclass(frozen=True)
class Pass:
    """Analyses that share a job, and are saved together."""

    stage: Stage
    analyses: Sequence[Analysis]


def passes(head: Path, decoding: Decoding, speech_model: str | None) -> list[Pass]:
    """A new video is stored with the first. Each pass covers all videos before the next starts."""
    return [
        Pass("indexing", [Clips(decoding), ShotsWithClips(decoding), Encodings(head), Details()]),
        Pass("indexing", [Subtitles()]),
        *([] if speech_model is None else [Pass("transcribing", [Speech(speech_model)])]),
        Pass("indexing", [Shots(decoding)]),
    ]
