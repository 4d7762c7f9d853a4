"""How far thumbnails agree with annotators', as the GTP paper measures it."""

import itertools
from collections.abc import Collection, Sequence
from statistics import fmean

_Clips = Collection[int]


def iou(first: _Clips, second: _Clips) -> float:
    return len(set(first) & set(second)) / len({*first, *second})


def agreement(picks: _Clips, thumbnails: Sequence[_Clips]) -> dict[str, float]:
    """Equations 11 to 14. Each measure is taken against the annotator who suits it best."""
    shared = [(len(set(picks) & set(theirs)), len(theirs)) for theirs in thumbnails]
    return {
        "precision": max(hits / len(picks) for hits, _ in shared),
        "recall": max(hits / count for hits, count in shared),
        "f1": max(2 * hits / (len(picks) + count) for hits, count in shared),
        "iou": max(iou(picks, theirs) for theirs in thumbnails),
    }


def consistency(thumbnails: Sequence[_Clips]) -> float | None:
    """The mean IoU over all pairs. None with fewer than two."""
    pairs = list(itertools.combinations(thumbnails, 2))
    return fmean(itertools.starmap(iou, pairs)) if pairs else None


def most_agreed(thumbnails: Sequence[_Clips]) -> list[int]:
    """Equation 15: the one with the highest mean IoU to the others. Of equals, the last."""
    totals = [sum(iou(one, other) for other in thumbnails) for one in thumbnails]
    return sorted(thumbnails[max(range(len(totals)), key=lambda n: (round(totals[n], 9), n))])
