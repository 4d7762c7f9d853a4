"""Move sentences in other languages to where English ones lie.

The backbone gives each language's vectors a mean and a spread of their own. The bank, the cut-off
and the head were all fitted on English, so they would misjudge the rest.
"""

from functools import cache

import numpy as np
from safetensors.numpy import load_file

from gtpsearch.gtp.backbone.embedding import Embedding
from gtpsearch.gtp.backbone.spec import SHIPPED_LANGUAGES
from gtpsearch.gtp.runtimes.on_numpy import Floats, unit

_LEAST_TOKENS = 4  # A lone word already lies near its English one, and the shift would harm it.
_DOUBT = 0.01  # In squared distance. A close call counts as English.


def as_english(sentence: Embedding) -> Embedding:
    """Its language is the one with the nearest mean. English comes back as it is."""
    if len(sentence.words) < _LEAST_TOKENS:
        return sentence
    english, means, scales = _languages()
    distances = np.square(sentence.vector - means).sum(1)
    language = distances.argmin()
    if distances[language] + _DOUBT >= np.square(sentence.vector - english).sum(1).min():
        return sentence
    moved = english[0] + scales[language] * (sentence.vector - means[language])
    return Embedding(unit(moved), sentence.words)


@cache
def _languages() -> tuple[Floats, Floats, Floats]:
    """From benchmarks/make_languages.py: the English means, and the others' means and scales.

    English has one for sentences and one for keywords, which would otherwise pass for foreign.
    """
    tensors = load_file(SHIPPED_LANGUAGES)
    return tensors["english"], tensors["means"], tensors["scales"]
