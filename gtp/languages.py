"""Move sentences in other languages to where English ones lie.

The backbone gives each language's vectors a mean and a spread of their own. The bank, the cut-off
and the head were all fitted on English, so they would misjudge the rest.
"""

from functools import cache

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional as F

from gtpsearch.gtp.assets import SHIPPED_LANGUAGES
from gtpsearch.gtp.backbone import Sentence


def as_english(sentence: Sentence) -> Sentence:
    """Its language is the one with the nearest mean. English comes back as it is."""
    means, scales = _languages()
    if (language := int(torch.cdist(sentence.vector[None], means).argmin())) == 0:
        return sentence
    moved = means[0] + scales[language] * (sentence.vector - means[language])
    return Sentence(F.normalize(moved, dim=0), sentence.words)


@cache
def _languages() -> tuple[Tensor, Tensor]:
    """Means (L, 768) and scales (L), English first. benchmarks/make_languages.py writes them."""
    tensors = load_file(SHIPPED_LANGUAGES)
    return tensors["means"], tensors["scales"]
