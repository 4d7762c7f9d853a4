"""Find the thresholds: python -m benchmarks.calibrate DATA

The cut-off is the margin under which 3% of MSR-VTT's training captions fall with their own video.
The aim is to drop at most 5%, and the rest is room for other footage.

A summary's three margins are those that 0.5%, 0.1% and 0.03% of clips pass for a concept that none
of their captions names. The last is one chance clip in about two hours.
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.captioned import concept_vectors, read_scenes
from gtpsearch.gtp.labels import read_labels
from gtpsearch.gtp.summary import concepts
from gtpsearch.query.labelled import load_labelled
from gtpsearch.query.ranking_evaluation import margin_table


def main(data: Path) -> None:
    (labels,) = read_labels([data / "msrvtt/captions.jsonl"], 4).values()
    scenes = load_labelled([label for label in labels if label.split == "train"], None).scenes
    margins = np.concatenate([margin_table(s.sentences, [s.features]) for s in scenes])
    print(f"Cut-off margin: {np.quantile(margins, 0.03):.3f}, from {len(margins)} captions")

    vectors = concept_vectors()
    unnamed = [
        concepts.margins(scene.features, vectors)[scene.mentions == 0].ravel()
        for scene in read_scenes(data, for_calibration=True)
    ]
    quantiles = np.quantile(np.concatenate(unnamed), [0.995, 0.999, 0.9997])
    print(f"Shows, found in a minute, found in an hour: {quantiles.round(3)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
