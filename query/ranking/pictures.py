"""Evidence from pictures: how well a video's best passage fits the sentence and the example."""

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.backbone.fit import beside_best, luck, picture_fits
from gtpsearch.gtp.runtimes.on_numpy import widened
from gtpsearch.indexer.store.reader import Video
from gtpsearch.query.ranking.evidence import Evidence, Gathered
from gtpsearch.query.ranking.inquiry import Inquiry


def find(inquiry: Inquiry, _: Gathered) -> dict[Video, Evidence]:
    """A sentence and an example count equally."""
    if not (candidates := inquiry.candidates):
        return {}
    passages, embedding = list(candidates.values()), inquiry.embedding
    fits: list[NDArray[np.floating]] = []
    if embedding.probe is not None:
        fits.append(
            embedding.probe.passage_fits(passages) - [luck(v.clip_count) for v in candidates]
        )
    if embedding.picture is not None:
        fits.append(picture_fits([(widened(rows) @ embedding.picture).max() for rows in passages]))
    logits = np.mean(fits, 0, float)
    if embedding.picture is None and inquiry.request.videos is None:  # Those are judged alone.
        logits = beside_best(logits)
    pairs = zip(candidates, logits.tolist(), strict=True)
    return {video: Evidence("pictures", "hint", logit) for video, logit in pairs}
