"""Evidence from `--not`: a video that was found shows something unwanted."""

from collections import defaultdict

from gtpsearch.gtp.backbone.calibration import SENTENCE_SCALE, UNWANTED_MARGIN
from gtpsearch.gtp.runtimes.on_numpy import Floats
from gtpsearch.indexer.store.reader import Video
from gtpsearch.query.ranking.evidence import Evidence, Gathered
from gtpsearch.query.ranking.inquiry import Inquiry, Passages
from gtpsearch.query.ranking.pictures import passage_margins

_WEIGHT = 2.0
_ELSEWHERE_SHARE = 0.5  # Of the penalty, for an unwanted thing outside the passage that matched.


def find(inquiry: Inquiry, found: Gathered) -> dict[Video, Evidence]:
    totals: defaultdict[Video, float] = defaultdict(float)
    for unwanted in inquiry.embedding.unwanted if found else ():
        here = _penalties(inquiry.candidates, unwanted)
        elsewhere = _penalties(inquiry.passages(unwanted, len(found), list(found)), unwanted)
        for video in found:
            totals[video] += max(here.get(video, 0), _ELSEWHERE_SHARE * elsewhere.get(video, 0))
    return {video: Evidence("not", "penalty", total) for video, total in totals.items() if total}


def _penalties(passages: Passages, unwanted: Floats) -> dict[Video, float]:
    excess = passage_margins(list(passages.values()), unwanted).astype(float) - UNWANTED_MARGIN
    return dict(zip(passages, (_WEIGHT * excess.clip(0) / SENTENCE_SCALE).tolist(), strict=True))
