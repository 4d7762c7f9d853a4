"""Write the shipped bank: python -m benchmarks.make_bank DATA

It holds 1,024 sentences, drawn from the training split of the GTP paper's annotations.
"""

import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save

from gtpsearch.gtp.backbone.bank import BANK_SIZE
from gtpsearch.gtp.backbone.sentence_cache import embed_cached
from gtpsearch.gtp.backbone.spec import SHIPPED_BANK
from gtpsearch.gtp.text import clean_sentence


def main(data: Path) -> None:
    reserved = {video.stem for video in (data / "activitynet/videos").iterdir()}
    lines = (data / "gtp/filtered_anno_train.txt").read_text(encoding="utf-8").splitlines()
    rows = [line.split("\t") for line in lines]
    texts = sorted({clean_sentence(row[2]) for row in rows if row[0] not in reserved})
    drawn = [
        texts[n] for n in np.random.default_rng(0).choice(len(texts), BANK_SIZE, replace=False)
    ]
    vectors = np.stack([sentence.vector for sentence in embed_cached(drawn).values()])
    SHIPPED_BANK.write_bytes(save({"vectors": vectors.astype(np.float16)}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
