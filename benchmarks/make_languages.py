"""Write the shipped means and scales of languages: python -m benchmarks.make_languages

They come from translations/parallel.jsonl, which a model wrote. None of it is evaluation data.
"""

from pathlib import Path

import torch
from safetensors.torch import save

from gtpsearch.gtp.assets import SHIPPED_LANGUAGES
from gtpsearch.gtp.sentence_cache import embed_cached
from gtpsearch.gtp.text import read_json_lines

TRANSLATIONS = Path(__file__).with_name("translations")
LANGUAGES = ("en", "de", "es", "zh")


def main() -> None:
    rows = read_json_lines(TRANSLATIONS / "parallel.jsonl", dict)
    sentences = embed_cached(row[language] for row in rows for language in LANGUAGES)
    vectors = torch.stack(
        [torch.stack([sentences[row[language]].vector for row in rows]) for language in LANGUAGES]
    )
    spreads = vectors.var(1).sum(1).sqrt()
    SHIPPED_LANGUAGES.write_bytes(save({"means": vectors.mean(1), "scales": spreads[0] / spreads}))


if __name__ == "__main__":
    main()
