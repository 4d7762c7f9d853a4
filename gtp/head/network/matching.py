"""How well each clip matches the sentence: the backbone's cosine, and two corrections to it."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gtpsearch.gtp.backbone.bank import BANK_SIZE
from gtpsearch.gtp.head.network.batch import Batch

_COSINE_UNIT = 0.05  # About the gap between a sentence's right and wrong pictures.
_PICTURE_SCALE = 0.2  # Brings cosines between pictures to the range of those with sentences.
_RIDGE = 1.0


class Matching(nn.Module):
    def __init__(self, inputs: int, neighbours: int) -> None:
        super().__init__()
        self._neighbours = neighbours
        self.picture_mean = nn.Buffer(torch.zeros(inputs))
        self.sentence_mean = nn.Buffer(torch.zeros(inputs))
        self.to_picture = nn.Buffer(torch.zeros(inputs, inputs))
        self.bank = nn.Buffer(torch.zeros(BANK_SIZE, inputs))

    def fit_pairs(self, sentences: Tensor, pictures: Tensor) -> None:
        """Regress the mean features of scenes (M, 768) on their sentences (M, 768)."""
        self.picture_mean.copy_(pictures.mean(0))
        self.sentence_mean.copy_(sentences.mean(0))
        x, y = sentences - self.sentence_mean, pictures - self.picture_mean
        identity = torch.eye(x.shape[1])
        prediction = torch.linalg.solve(x.T @ x + _RIDGE * identity, x.T @ y)
        # Directions in which all footage varies widely say little about any one sentence.
        spread = y.T @ y
        whitening = torch.linalg.inv(identity + spread / (3 * spread.diagonal().mean() + 1e-9))
        self.to_picture.copy_(prediction @ whitening)

    def background(self, features: Tensor) -> Tensor:
        """(B, T). It needs no sentence, so it is stored with the encodings."""
        return (features @ self.bank.T).topk(self._neighbours).values.mean(-1)

    def forward(self, batch: Batch, background: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Three scores (B, T): the cosine, how ordinary the clip is, and its expected look.

        An ordinary clip is close to many sentences of the bank. The expected look is the cosine to
        the kind of picture that such sentences came with in training.
        """
        worded = batch.word_mask[:, :1]
        picture = _PICTURE_SCALE * F.normalize(batch.vectors - self.picture_mean, dim=1)
        vectors = torch.where(worded, batch.vectors, picture)
        cosine = (batch.features @ vectors[..., None]).squeeze(-1)
        look = F.normalize((batch.vectors - self.sentence_mean) @ self.to_picture, dim=1)
        expected = ((batch.features - self.picture_mean) @ look[..., None]).squeeze(-1)
        return (
            cosine / _COSINE_UNIT,
            (background / _COSINE_UNIT - 0.75) * worded,
            8 * expected * worded,
        )
