"""Clips: a feature for every 2 s of a video."""

from collections.abc import Collection

from gtpsearch.gtp.backbone.spec import BACKBONE
from gtpsearch.indexer.analyses.base import Analysis, Steps, Work
from gtpsearch.indexer.analyses.decoding import Decoding
from gtpsearch.indexer.outputs import CLIPS, CONTRASTS_FILE, FEATURES_FILE, Output

_EXACT = f"{BACKBONE}, exact"
MAKERS = (BACKBONE, _EXACT)


class Clips(Analysis):
    kind = CLIPS
    failure_prefix = "kept as it was: "

    def __init__(self, decoding: Decoding) -> None:
        self._decoding, self.maker = decoding, _EXACT if decoding.exact else BACKBONE

    @property
    def accepted_makers(self) -> Collection[str]:
        return {self.maker, _EXACT}

    def compute(self, work: Work) -> Steps:
        reader, seconds = yield from self._decoding.run(work, embed_clips=True)
        (width, height), fps = reader.size, float(reader.fps)
        damage = f"is truncated or damaged. The {seconds:.0f} s that play are indexed."
        return Output(
            {"duration_seconds": seconds, "width": width, "height": height, "fps": fps},
            files=(FEATURES_FILE, CONTRASTS_FILE),
            warning=damage if reader.damaged else None,
        )
