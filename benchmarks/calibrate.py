"""Find the cut-off: python -m benchmarks.calibrate DATA

It is the margin under which 3% of MSR-VTT's training captions fall with their own video. The aim is
to drop at most 5%, and the rest is room for other footage.
"""

import sys
from pathlib import Path

import numpy as np

from gtpsearch.gtp.labels import read_labels
from gtpsearch.query.labelled import load_labelled
from gtpsearch.query.ranking_evaluation import margin_table


def main(data: Path) -> None:
    (labels,) = read_labels([data / "msrvtt/captions.jsonl"], 4).values()
    scenes = load_labelled([label for label in labels if label.split == "train"], None).scenes
    margins = np.concatenate([margin_table(s.sentences, [s.features]) for s in scenes])
    print(f"Cut-off margin: {np.quantile(margins, 0.03):.3f}, from {len(margins)} captions")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
