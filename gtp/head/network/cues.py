"""Cues: what the backbone already knows about each clip and the sentence.

On little data, the paper's network cannot learn to align clips with words, and stays at chance.
The cues hand it the backbone's alignment.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gtpsearch.gtp.head.network.batch import Batch, masked_softmax
from gtpsearch.gtp.head.network.matching import Matching
from gtpsearch.gtp.head.network.rowwise import maximum, mean, spread
from gtpsearch.gtp.head.network.scenes import SameScene

CUE_COUNT = 24


class Cues(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.matching = Matching(inputs)
        self.same_scene = SameScene()
        self.corrections = nn.Parameter(torch.tensor([-0.4, 0.4]))

    def forward(
        self, batch: Batch, background: Tensor, similarity: Tensor, sameness: Tensor
    ) -> Tensor:
        """With the cosines between clips (B, T, T) and their median (B, 1), to (B, T, cues)."""
        mask = batch.clip_mask

        def averaged(x: Tensor, logits: Tensor) -> Tensor:
            return (masked_softmax(logits, mask[:, None]) * x[:, None]).sum(-1)

        cosine, ordinary, expected = self.matching(batch, background)
        match = cosine + torch.stack([ordinary, expected], -1) @ self.corrections
        z = (match - mean(match, mask)) / spread(match, mask)

        places = torch.arange(mask.shape[1], device=mask.device)
        gap = (places - places[:, None]).abs()
        smoothed = [
            averaged(z, -gap / 1.0),
            averaged(z, -gap / 4.0),
            averaged(z, similarity / 0.1),  # Over the clips that look alike.
            averaged(z, similarity / 0.15 - gap / 6.0),
        ]

        same_scene = self.same_scene(similarity, mask, sameness)
        scene_size = (same_scene.exp() * mask[:, None]).sum(-1).clamp(min=1)
        scene_match = averaged(match, same_scene + match[:, None])
        scene_share = scene_size * masked_softmax(5 * scene_match - scene_size.log(), mask)

        like_best = (similarity * masked_softmax(4 * smoothed[-1], mask)[:, None]).sum(-1)
        like_previous = F.pad(similarity.diagonal(-1, 1, 2), (1, 0), value=0.5)
        like_next = F.pad(similarity.diagonal(1, 1, 2), (0, 1))
        like_next = torch.where(F.pad(mask[:, 1:], (0, 1)), like_next, 0.5)
        like_all = (similarity * mask[:, None]).sum(-1) / mask.sum(1, keepdim=True)
        cues = [
            cosine - 1,
            (cosine - mean(cosine, mask)) / spread(cosine, mask),
            z,
            *smoothed,
            averaged(z, same_scene),
            *(x - maximum(x, mask) for x in (cosine, match, smoothed[0], smoothed[-1])),
            2 * (scene_match - maximum(scene_match, mask)),
            3 * scene_share,
            scene_size.log() - 1.5,
            ordinary,
            *(5 * (x - 0.7) for x in (like_best, like_previous, like_next, like_all)),
            # Of the whole video: they tell a string of different scenes from one long scene.
            10 * (sameness - 0.7),
            mean(cosine, mask),
            3 * spread(match, mask) - 1,
            mask.sum(1, keepdim=True).float().log() - 3.5,
        ]
        return torch.stack([cue.expand_as(mask) for cue in cues], -1) * mask[..., None]
