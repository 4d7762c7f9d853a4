"""What training minimises."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from gtpsearch.gtp.head.network.batch import Batch
from gtpsearch.gtp.head.network.head import Head
from gtpsearch.gtp.head.network.lookahead import copy_likeness, one_setting
from gtpsearch.gtp.head.network.rowwise import sameness
from gtpsearch.gtp.runtimes.on_numpy import padded
from gtpsearch.gtp.timeline import MAX_PICKS
from gtpsearch.gtp.training.examples import Moment

_TRIES = 8
_HIT_REWARD = 0.3
_WRONG_COST = 0.03
_COPY_COST = 0.02
_CUES_ONLY_SHARE = 0.3
_ORDER_WEIGHT = 0.3


def loss(head: Head, moments: Sequence[Moment]) -> Tensor:
    """Cross-entropy for each clip's relevance and over a video's clips, and equation 9.

    Where annotators chose the clips, equation 9 follows their picks, as in the paper. An interval
    has no such picks, and copying arbitrary ones teaches the pointer to bet on a single run. There
    it follows the pointer's own tries, each weighted by how much better it did than the others,
    which is the gradient of the expected reward.
    """
    batch = Batch.of(
        [moment.features for moment in moments],
        [moment.sentence for moment in moments],
        [moment.pickable for moment in moments],
        head.device,
    )
    right = torch.from_numpy(padded([moment.right for moment in moments])).float().to(head.device)
    encodings = head.encode(batch.features, batch.clip_mask)
    # Without this, the encoders learn the training videos by heart and crowd out the cues.
    keep = (torch.rand(len(moments)) >= _CUES_ONLY_SHARE).to(head.device)
    truth = torch.tensor([_true_picks(m, stop=right.shape[1]) for m in moments], device=head.device)
    output = head(batch, encodings, keep=keep, samples=_TRIES, truth=truth)

    errors = F.binary_cross_entropy_with_logits(output.relevance, right, reduction="none")
    rewards = reward(output.picks.places, right, batch.features)
    weights = torch.where(truth[:, :1] < 0, rewards - rewards.mean(1, keepdim=True), 1.0)
    mean_error = (errors * batch.clip_mask).sum() / batch.clip_mask.sum()
    shares = output.relevance.masked_fill(~batch.clip_mask, -1e4).log_softmax(1)
    order_error = -((shares * right).sum(1) / right.sum(1)).mean()
    return mean_error + _ORDER_WEIGHT * order_error + (weights * output.picks.loss()).mean()


def _true_picks(moment: Moment, stop: int) -> list[int]:
    if not moment.thumbnails:
        return [-1] * MAX_PICKS
    return [*moment.right.nonzero()[0].tolist(), *[stop] * MAX_PICKS][:MAX_PICKS]


def reward(places: Tensor, right: Tensor, features: Tensor) -> Tensor:
    """For tries (B, S, 5): moment F1, more for holding a right clip, and less for copies."""
    rows = torch.arange(len(places), device=places.device)[:, None, None]
    hits = F.pad(right, (0, 1))[rows, places].sum(-1)
    picks = (places < right.shape[1]).sum(-1)
    f1 = 2 * hits / (picks + right.sum(1, keepdim=True).clamp(max=MAX_PICKS))
    picked = F.pad(features, (0, 0, 0, 1))[rows, places]
    copies = copy_likeness((picked[:, :, 1:] * picked[:, :, :-1]).sum(-1)).sum(-1)
    # Hedging looks natural within one setting. In a compilation, a wrong clip is glaring.
    hedge = one_setting(sameness(features @ features.transpose(1, 2), features.any(-1)))
    caution = hedge * _HIT_REWARD * (hits > 0) - (1 - hedge) * _WRONG_COST * (picks - hits)
    return f1 + caution - _COPY_COST * copies
