"""Evidence from `--not`: a video that was found shows something unwanted."""

from collections import defaultdict

from gtpsearch.gtp.backbone.calibration import UNWANTED_FIT
from gtpsearch.gtp.backbone.fit import Probe
from gtpsearch.indexer.store.reader import Video
from gtpsearch.query.ranking.evidence import Evidence, Gathered
from gtpsearch.query.ranking.inquiry import Inquiry, Passages

_WEIGHT = 2.5
_ELSEWHERE_SHARE = 0.5  # Of the penalty, for an unwanted thing outside the passage that matched.


def find(inquiry: Inquiry, found: Gathered) -> dict[Video, Evidence]:
    totals: defaultdict[Video, float] = defaultdict(float)
    for unwanted in inquiry.embedding.unwanted if found else ():
        here = _penalties(inquiry.candidates, unwanted)
        its_best = inquiry.passages(unwanted.direction, len(found), list(found))
        elsewhere = _penalties(its_best, unwanted)
        for video in found:
            totals[video] += max(here.get(video, 0), _ELSEWHERE_SHARE * elsewhere.get(video, 0))
    return {video: Evidence("not", "penalty", total) for video, total in totals.items() if total}


def _penalties(passages: Passages, unwanted: Probe) -> dict[Video, float]:
    excess = unwanted.passage_fits(list(passages.values())).astype(float) - UNWANTED_FIT
    return dict(zip(passages, (_WEIGHT * excess.clip(0)).tolist(), strict=True))
