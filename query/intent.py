"""What a search is after, in the backbone's space."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from torch import Tensor
from torch.nn import functional as F

from gtpsearch.gtp.backbone import Sentence
from gtpsearch.query import scores


@dataclass(frozen=True)
class Intent:
    """A sentence, the feature of an example picture, or both. `unwanted` are sentences' vectors.

    With neither, it is after the clips that are most typical of a video.
    """

    sentence: Sentence | None = None
    picture: Tensor | None = None
    unwanted: Sequence[Tensor] = ()

    @cached_property
    def direction(self) -> Tensor:
        """The unit vector along which `logits` rise, and so the one to retrieve by."""
        if self.picture is None:
            assert self.sentence is not None
            return self.sentence.vector
        if self.sentence is None:
            return self.picture
        both = self.sentence.vector / scores.SENTENCE_SCALE + self.picture / scores.PICTURE_SCALE
        return F.normalize(both, dim=0)

    def logits(self, passages: scores.Passages) -> scores.Logits:
        parts = []
        if self.sentence is not None:
            parts.append(scores.margin_logits(scores.margins(passages, self.sentence.vector)))
        if self.picture is not None:
            parts.append(scores.picture_logits(passages, self.picture))
        return np.mean(parts, 0)
