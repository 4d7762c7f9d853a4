"""Other languages: python -m benchmarks.languages DATA [development]

The files in translations/ are model-labelled, and name each sentence by its line in DATA. The
development sentences are the eleventh captions of 200 training videos; choices were made on them.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.make_languages import LANGUAGES, TRANSLATIONS
from gtpsearch.gtp.assets import SHIPPED_HEAD
from gtpsearch.gtp.backbone import Sentence
from gtpsearch.gtp.examples import Features
from gtpsearch.gtp.head_file import load_head
from gtpsearch.gtp.label_files import read_labels
from gtpsearch.gtp.languages import as_english
from gtpsearch.gtp.moment_evaluation import COSINE, HEAD, evaluate_moments, plain_reels
from gtpsearch.gtp.sentence_cache import embed_cached
from gtpsearch.gtp.text import read_json_lines
from gtpsearch.query.labelled import load_labelled
from gtpsearch.query.ranking_evaluation import margin_table
from gtpsearch.query.scores import margin_logits

Rows = Sequence[dict[str, Any]]


def translated(name: str, english: Callable[[int], str]) -> Rows:
    rows = read_json_lines(TRANSLATIONS / f"{name}.jsonl", dict)
    return [row | {"place": row["line"] - 1, "en": english(row["line"] - 1)} for row in rows]


def versions(rows: Rows) -> Iterator[tuple[str, list[Sentence]]]:
    for language in LANGUAGES:
        embedded = embed_cached(row[language] for row in rows)
        raw = [embedded[row[language]] for row in rows]
        moved = [as_english(sentence) for sentence in raw]
        share = np.mean([one is not other for one, other in zip(raw, moved, strict=True)])
        yield f"{language}, as embedded", raw
        yield f"{language}, {share:.0%} moved", moved


def ranking(sentences: Sequence[Sentence], right: Sequence[int], videos: Sequence[Features]) -> str:
    logits = margin_logits(margin_table(sentences, videos))
    own = logits[np.arange(len(right)), right]
    ranks = (logits >= own[:, None]).sum(1)
    wrong = ((logits >= 0).sum() - (own >= 0).sum()) / (logits.size - len(own))
    return (
        f"R@1 {np.mean(ranks == 1):.1%}, R@10 {np.mean(ranks <= 10):.1%}, right videos dropped "
        f"{np.mean(own < 0):.1%}, wrong ones kept {wrong:.1%}"
    )


def development(data: Path) -> None:
    file, head = data / "msrvtt/captions.jsonl", load_head(SHIPPED_HEAD)
    captions = read_json_lines(file, lambda fields: fields["captions"][10])
    rows, labels = translated("development", captions.__getitem__), read_labels([file], 4)[file]
    scenes = load_labelled([labels[row["place"]] for row in rows], None).scenes
    for name, sentences in versions(rows):
        asked = [replace(scene, sentences=[s]) for scene, s in zip(scenes, sentences, strict=True)]
        f1 = evaluate_moments(head, plain_reels(asked))[HEAD].f1.mean
        found = ranking(sentences, range(len(rows)), [scene.features for scene in scenes])
        print(f"{name}: {found}, F1 on reels {f1:.3f}")


def main(data: Path) -> None:
    files = [data / "msrvtt/queries.jsonl", data / "activitynet/moments.jsonl"]
    queries, timed = read_labels(files, 1).values()
    videos = load_labelled(queries, None)
    rows = translated("msrvtt", lambda place: queries[place].sentences[0])
    right = [list(videos.videos).index(videos.searches[row["place"]][1]) for row in rows]
    for name, sentences in versions(rows):
        print(f"MSR-VTT, {name}: {ranking(sentences, right, list(videos.videos.values()))}")

    head = load_head(SHIPPED_HEAD)
    rows = translated("activitynet", lambda place: timed[place].sentences[0])
    moments = [load_labelled([timed[row["place"]]], None).moments[0] for row in rows]
    for name, sentences in versions(rows):
        asked = [replace(m, sentence=s) for m, s in zip(moments, sentences, strict=True)]
        scores = evaluate_moments(head, asked)
        f1, cosine = scores[HEAD].f1.mean, scores[COSINE].f1.mean
        print(f"ActivityNet, {name}: F1 {f1:.3f}, by cosine {cosine:.3f}")


if __name__ == "__main__":
    (development if sys.argv[2:] == ["development"] else main)(Path(sys.argv[1]))
