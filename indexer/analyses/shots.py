"""Shots: where a video's cuts are, a feature for each short shot, and the proxy video."""

from dataclasses import replace

from gtpsearch.gtp.errors import VideoError
from gtpsearch.gtp.timeline import clip_count
from gtpsearch.indexer.analyses.base import Analysis, Steps, Work
from gtpsearch.indexer.analyses.decoding import Decoding
from gtpsearch.indexer.outputs import (
    CLIPS,
    OUR_CODE,
    PROXY_VIDEO_FILE,
    SHOT_FEATURES_FILE,
    SHOTS,
    SHOTS_FILE,
    Output,
)

_OUTPUT = Output(files=(SHOTS_FILE, SHOT_FEATURES_FILE, PROXY_VIDEO_FILE))


class Shots(Analysis):
    """For a video that has its clips' features already."""

    kind = SHOTS
    skips_rough = True
    failure_prefix = "its shots were not found, and its proxy video is kept as it was: "

    def __init__(self, decoding: Decoding) -> None:
        self._decoding = decoding
        origin = "the proxy video" if decoding.reads_proxy else f"{decoding.proxy_height}p"
        self.maker = f"{OUR_CODE}, {origin}"

    @property
    def from_proxy(self) -> "Shots":
        return Shots(replace(self._decoding, reads_proxy=True))

    def compute(self, work: Work) -> Steps:
        _, seconds = yield from self._decoding.run(work, embed_clips=False)
        if clip_count(seconds) != clip_count(work.duration_seconds):
            raise VideoError(f"{seconds:.0f} s play, of {work.duration_seconds:.0f} s")
        return _OUTPUT


class ShotsWithClips(Shots):
    """The pass that computes the clips has written all of it."""

    comes_with = CLIPS

    def compute(self, work: Work) -> Steps:
        yield 1.0
        return _OUTPUT
