"""Cues: what the backbone already knows about each clip and the sentence.

On little data, the paper's network cannot learn to align clips with words, and stays at chance.
The cues hand it the backbone's alignment.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from gtpsearch.gtp.backbone.bank import BANK_NEIGHBOURS
from gtpsearch.gtp.head.network.batch import Batch, masked_softmax
from gtpsearch.gtp.head.network.matching import Matching
from gtpsearch.gtp.head.network.rowwise import maximum, mean, spread
from gtpsearch.gtp.head.network.scenes import SameScene


class Seen(NamedTuple):
    """What the cues are made of. `match` is the `cosine` with its corrections."""

    mask: Tensor
    cosine: Tensor
    ordinary: Tensor
    match: Tensor
    similarity: Tensor
    sameness: Tensor


class Cues(nn.Module):
    NEIGHBOURS = BANK_NEIGHBOURS
    NAMES: tuple[str, ...] = (
        "z", "near", "far", "alike", "near and alike", "near and alike to best", "like best",
        "in scene", "scene to best", "scene's share", "scene's size", "sameness", "spread",
    )  # fmt: skip

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.matching = Matching(inputs, self.NEIGHBOURS)
        self.same_scene = SameScene()
        self.corrections = nn.Parameter(torch.tensor([-0.4, 0.4]))

    def forward(
        self, batch: Batch, background: Tensor, similarity: Tensor, sameness: Tensor
    ) -> Tensor:
        """With the cosines between clips (B, T, T) and their median (B, 1), to (B, T, cues)."""
        mask = batch.clip_mask
        cosine, ordinary, expected = self.matching(batch, background)
        # The first is not learned: training examples would turn it round, and real video suffer.
        match = cosine + ordinary * self.corrections[0].detach() + expected * self.corrections[1]
        cues = self.named(Seen(mask, cosine, ordinary, match, similarity, sameness))
        return torch.stack([cues[n].expand_as(mask) for n in self.NAMES], -1) * mask[..., None]

    def named(self, seen: Seen) -> dict[str, Tensor]:
        mask, match, similarity = seen.mask, seen.match, seen.similarity

        def averaged(x: Tensor, logits: Tensor) -> Tensor:
            return (masked_softmax(logits, mask[:, None]) * x[:, None]).sum(-1)

        z = (match - mean(match, mask)) / spread(match, mask)
        places = torch.arange(mask.shape[1], device=mask.device)
        gap = (places - places[:, None]).abs()
        smoothed = averaged(z, similarity / 0.15 - gap / 6.0)
        like_best = (similarity * masked_softmax(4 * smoothed, mask)[:, None]).sum(-1)

        same_scene = self.same_scene(similarity, mask, seen.sameness)
        scene_size = (same_scene.exp() * mask[:, None]).sum(-1).clamp(min=1)
        scene_match = averaged(match, same_scene + match[:, None])
        scene_share = scene_size * masked_softmax(5 * scene_match - scene_size.log(), mask)
        return {
            "z": z,
            "near": averaged(z, -gap / 1.0),
            "far": averaged(z, -gap / 4.0),
            "alike": averaged(z, similarity / 0.1),
            "near and alike": smoothed,
            "near and alike to best": smoothed - maximum(smoothed, mask),
            "like best": 5 * (like_best - 0.7),
            "in scene": averaged(z, same_scene),
            "scene to best": 2 * (scene_match - maximum(scene_match, mask)),
            "scene's share": 3 * scene_share,
            "scene's size": scene_size.log() - 1.5,
            # Of the whole video: they tell a string of different scenes from one long scene.
            "sameness": 10 * (seen.sameness - 0.7),
            "spread": 3 * spread(match, mask) - 1,
        }
