"""Ranking after the quick pass alone: python -m benchmarks.rough DATA WORK

`gtpsearch eval` would refine the videos first, so this scores the store as it is.
"""

import sys
from pathlib import Path

from gtpsearch.gtp.backbone.sentence_cache import embed_cached
from gtpsearch.gtp.training.labels.files import read_labels
from gtpsearch.indexer import index
from gtpsearch.indexer.store.clips import feature_counts, read_clips
from gtpsearch.indexer.store.reader import Store
from gtpsearch.integrations.reports.display import interval
from gtpsearch.query.evaluation.labelled import Labelled
from gtpsearch.query.evaluation.searches import evaluating


def main(data: Path, work: Path) -> None:
    (labels,) = read_labels([data / "msrvtt/queries.jsonl"], 1, None).values()
    labelled = Labelled(store=work / "rough")
    report = index(data / "msrvtt/videos", store=labelled.store, quick=True)
    with Store(labelled.store) as store:
        for label in labels:
            video = store.find_video(str(label.video))
            labelled.searches.append((label.sentences[0], video))
            labelled.videos[video] = read_clips(store, video).features
        clips = sum(video.clip_count for video in labelled.videos)
        stills = sum(feature_counts(store).values()) - clips
    print(f"{report.rough} rough videos, with {stills} stills for {clips} clips", flush=True)
    embed_cached(text for text, _ in labelled.searches)
    with evaluating(labelled, "shipped", "cpu") as evaluator:
        scores = evaluator.ranking()
    for name, recall in scores.recall["gtpsearch"].items():
        print(name, interval(recall, ".1%"))
    print("Right videos under the cut-off", interval(scores.right_videos_dropped, ".1%"))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
