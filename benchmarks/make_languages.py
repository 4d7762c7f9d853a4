"""Write the shipped means and scales of languages: python -m benchmarks.make_languages

They come from parallel.jsonl and keywords.jsonl in translations/, which a model wrote for this.
"""

from pathlib import Path

import numpy as np
from safetensors.numpy import save

from gtpsearch.gtp.backbone.sentence_cache import embed_cached
from gtpsearch.gtp.backbone.spec import SHIPPED_LANGUAGES
from gtpsearch.gtp.runtimes.on_numpy import Floats
from gtpsearch.gtp.text import read_json_lines

TRANSLATIONS = Path(__file__).with_name("translations")
LANGUAGES = ("en", "de", "es", "zh")


def main() -> None:
    english, *others = (_vectors("parallel", language) for language in LANGUAGES)
    tensors = {
        "english": np.stack([english.mean(0), _vectors("keywords", "en").mean(0)]),
        "means": np.stack([vectors.mean(0) for vectors in others]),
        "scales": np.stack([np.sqrt(english.var(0).sum() / v.var(0).sum()) for v in others]),
    }
    SHIPPED_LANGUAGES.write_bytes(save(tensors))


def _vectors(name: str, language: str) -> Floats:
    texts = read_json_lines(TRANSLATIONS / f"{name}.jsonl", lambda fields: fields[language])
    return np.stack([sentence.vector for sentence in embed_cached(texts).values()])


if __name__ == "__main__":
    main()
