"""The cues of heads in format 1. Eleven of them gained nothing, and new heads do without."""

import torch
from torch import Tensor
from torch.nn import functional as F

from gtpsearch.gtp.head.network.cues import Cues, Seen
from gtpsearch.gtp.head.network.rowwise import maximum, mean, spread


class Format1Cues(Cues):
    NEIGHBOURS = 16
    NAMES = (
        "cosine", "standard cosine", "z", "near", "far", "alike", "near and alike", "in scene",
        "cosine to best", "match to best", "near to best", "near and alike to best",
        "scene to best", "scene's share", "scene's size", "ordinary",
        "like best", "like previous", "like next", "like all",
        "sameness", "mean cosine", "spread", "length",
    )  # fmt: skip

    def named(self, seen: Seen) -> dict[str, Tensor]:
        mask, cosine, similarity, cues = (
            seen.mask,
            seen.cosine,
            seen.similarity,
            super().named(seen),
        )
        like_previous = F.pad(similarity.diagonal(-1, 1, 2), (1, 0), value=0.5)
        like_next = F.pad(similarity.diagonal(1, 1, 2), (0, 1))
        like_next = torch.where(F.pad(mask[:, 1:], (0, 1)), like_next, 0.5)
        like_all = (similarity * mask[:, None]).sum(-1) / mask.sum(1, keepdim=True)
        return cues | {
            "cosine": cosine - 1,
            "standard cosine": (cosine - mean(cosine, mask)) / spread(cosine, mask),
            "cosine to best": cosine - maximum(cosine, mask),
            "match to best": seen.match - maximum(seen.match, mask),
            "near to best": cues["near"] - maximum(cues["near"], mask),
            "ordinary": seen.ordinary,
            "like previous": 5 * (like_previous - 0.7),
            "like next": 5 * (like_next - 0.7),
            "like all": 5 * (like_all - 0.7),
            "mean cosine": mean(cosine, mask),
            "length": mask.sum(1, keepdim=True).float().log() - 3.5,
        }
