"""Find the thresholds: python -m benchmarks.calibrate DATA

The cut-off is the margin under which 3% of MSR-VTT's training captions fall with their own video.
The aim is to drop at most 5%, and the rest is room for other footage.

A picture's cut-off is the cosine that the best clip of one other video in ten reaches. `--not`
counts against a passage from the margin that 5% reach for a concept that no caption names.

A summary's three margins are those that 0.5%, 0.1% and 0.03% of clips pass for a concept that none
of their captions names. The last is one chance clip in about two hours.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.captioned import CONCEPTS, concept_vectors, read_scenes
from gtpsearch.gtp.backbone.bank import clip_margins
from gtpsearch.gtp.backbone.embedding import Embedding
from gtpsearch.gtp.backbone.sentence_cache import embed_cached
from gtpsearch.gtp.runtimes.on_numpy import Floats, Halves, widened
from gtpsearch.gtp.timeline import around
from gtpsearch.gtp.training.labels.files import read_labels
from gtpsearch.query.evaluation.labelled import load_labelled
from gtpsearch.query.ranking.inquiry import PASSAGE_CLIPS
from gtpsearch.query.ranking.pictures import passage_margins


def margin_table(sentences: Sequence[Embedding], videos: Sequence[Halves]) -> Floats:
    """Of the best passage, for each sentence (rows) and each video (columns)."""

    def best_passage(features: Halves, vector: Floats) -> Halves:
        best = int((widened(features) @ vector).argmax())
        return features[around(best, PASSAGE_CLIPS, len(features))]

    vectors = (sentence.vector for sentence in sentences)
    return np.stack([passage_margins([best_passage(f, v) for f in videos], v) for v in vectors])


def main(data: Path) -> None:
    (labels,) = read_labels([data / "msrvtt/captions.jsonl"], 4).values()
    scenes = load_labelled([label for label in labels if label.split == "train"], None).scenes
    margins = np.concatenate([margin_table(s.sentences, [s.features]) for s in scenes])
    print(f"Cut-off margin: {np.quantile(margins, 0.03):.3f}, from {len(margins)} captions")

    examples = np.stack([s.features[len(s.features) // 2] for s in scenes], dtype=np.float32)
    nearest = np.stack([(scene.features @ examples.T).max(0) for scene in scenes])
    sources = np.array([scene.source for scene in scenes])
    print(f"Picture cut-off: {np.quantile(nearest[sources[:, None] != sources], 0.9):.3f}")

    vectors, captioned = concept_vectors(), read_scenes(data, for_calibration=True)
    table = margin_table(list(embed_cached(CONCEPTS).values()), [s.features for s in captioned])
    absent = np.stack([scene.mentions == 0 for scene in captioned], 1)
    print(f"Unwanted margin: {np.quantile(table[absent], 0.95):.3f}")

    unnamed = [clip_margins(s.features, vectors)[s.mentions == 0].ravel() for s in captioned]
    quantiles = np.quantile(np.concatenate(unnamed), [0.995, 0.999, 0.9997])
    print(f"Shows, found in a minute, found in an hour: {quantiles.round(3)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
