"""How far annotators agree on a thumbnail, as the GTP paper measures it."""

import itertools
from collections.abc import Collection, Sequence
from statistics import fmean

Clips = Collection[int]


def iou(first: Clips, second: Clips) -> float:
    return len(set(first) & set(second)) / len({*first, *second})


def consistency(thumbnails: Sequence[Clips]) -> float | None:
    """The mean IoU over all pairs. None with fewer than two."""
    pairs = list(itertools.combinations(thumbnails, 2))
    return fmean(itertools.starmap(iou, pairs)) if pairs else None


def most_agreed(thumbnails: Sequence[Clips]) -> list[int]:
    """Equation 15: the one with the highest mean IoU to the others. Of equals, the last."""
    totals = [sum(iou(one, other) for other in thumbnails) for one in thumbnails]
    return sorted(thumbnails[max(range(len(totals)), key=lambda n: (round(totals[n], 9), n))])
