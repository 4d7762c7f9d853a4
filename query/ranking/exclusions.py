"""Evidence from `--not`: a video that was found shows something unwanted."""

from gtpsearch.gtp.backbone.calibration import UNWANTED_FIT
from gtpsearch.gtp.backbone.fit import Probe
from gtpsearch.indexer.store.reader import Video
from gtpsearch.query.ranking.evidence import Evidence, Gathered, fuse
from gtpsearch.query.ranking.inquiry import Inquiry, Passages

_WEIGHT = 2.5
_ELSEWHERE_SHARE = 0.5  # Of the penalty, for an unwanted thing outside the passage that matched.


def find(inquiry: Inquiry, found: Gathered) -> dict[Video, Evidence]:
    """A penalty only lowers a video, so only those that could still be shown are searched whole."""
    if not (found and (unwanted := inquiry.embedding.unwanted)):
        return {}
    request, searched = inquiry.request, set[Video]()
    shown = request.k + 1 if request.videos is None else len(found)  # One may be the example.
    penalties = [_penalties(inquiry.candidates, one) for one in unwanted]
    while True:
        totals = {video: sum(own.get(video, 0) for own in penalties) for video in found}
        evidence = {video: Evidence("not", "penalty", t) for video, t in totals.items() if t}
        lowered = {video: [*found[video], penalty] for video, penalty in evidence.items()}
        order = [entry.video for entry in fuse({**found, **lowered})]
        if searched.issuperset(order[:shown]):
            return evidence
        some = [video for video in order if video not in searched][: max(2 * shown, len(searched))]
        searched.update(some)
        for one, own in zip(unwanted, penalties, strict=True):
            its_best = inquiry.passages(one.direction, len(some), sorted(v.number for v in some))
            for video, penalty in _penalties(its_best, one).items():
                own[video] = max(own.get(video, 0), _ELSEWHERE_SHARE * penalty)


def _penalties(passages: Passages, unwanted: Probe) -> dict[Video, float]:
    excess = unwanted.passage_fits(list(passages.values())).astype(float) - UNWANTED_FIT
    return dict(zip(passages, (_WEIGHT * excess.clip(0)).tolist(), strict=True))
