"""Other languages: python -m benchmarks.languages DATA [development]

The files in translations/ are model-labelled, and name each sentence by its line in DATA. The
development sentences are the eleventh captions of 200 training videos; choices were made on them.
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.make_languages import LANGUAGES, TRANSLATIONS
from gtpsearch.gtp.backbone.embedding import Embedding
from gtpsearch.gtp.backbone.languages import as_english
from gtpsearch.gtp.backbone.sentence_cache import embed_cached
from gtpsearch.gtp.text import read_json_lines
from gtpsearch.gtp.training.evaluation import COSINE, HEAD, evaluate_moments, plain_reels
from gtpsearch.gtp.training.labels.files import read_labels
from gtpsearch.indexer.sources.locations import StrPath
from gtpsearch.indexer.store.reader import Store, Video
from gtpsearch.query.evaluation.labelled import load_labelled
from gtpsearch.query.evaluation.searches import CachedEmbedder, Evaluator
from gtpsearch.query.ranking.evidence import CUTOFF_SCORE
from gtpsearch.query.request import MAX_RESULTS, SearchRequest
from gtpsearch.query.searcher import Searcher

Rows = Sequence[dict[str, Any]]


def translated(name: str, english: Callable[[int], str]) -> Rows:
    rows = read_json_lines(TRANSLATIONS / f"{name}.jsonl", dict)
    return [row | {"place": row["line"] - 1, "en": english(row["line"] - 1)} for row in rows]


class RawEmbedder(CachedEmbedder):
    """It leaves sentences where the backbone puts them."""

    def _embed(self, texts: Sequence[str]) -> Iterable[Embedding]:
        return embed_cached(texts).values()


def versions(rows: Rows, store: StrPath | None) -> Iterator[tuple[str, list[str], Searcher]]:
    for language in LANGUAGES:
        texts = [row[language] for row in rows]
        share = np.mean([as_english(one) is not one for one in embed_cached(texts).values()])
        for name, embedder in {
            "as embedded": RawEmbedder,
            f"{share:.0%} moved": CachedEmbedder,
        }.items():
            with Searcher(store, device="cpu") as searcher:
                searcher.embedder = embedder("cpu")
                yield f"{language}, {name}", texts, searcher


def ranking(
    searcher: Searcher, texts: Sequence[str], right: Sequence[Video], videos: Sequence[Video]
) -> str:
    rows = []
    for text, video in zip(texts, right, strict=True):
        request = SearchRequest(text, MAX_RESULTS, all=True, among=videos, thumbnails=False)
        scores = {result.id: result.score for result in searcher.submit([request]).result()[0]}
        own, others = scores.pop(video.id), np.array(list(scores.values()))
        rank = 1 + (others >= own).sum()
        rows.append([rank == 1, rank <= 10, own < CUTOFF_SCORE, (others >= CUTOFF_SCORE).mean()])
    first, ten, dropped, kept = np.mean(rows, 0)
    return (
        f"R@1 {first:.1%}, R@10 {ten:.1%}, right videos dropped {dropped:.1%}, "
        f"wrong ones kept {kept:.1%}"
    )


def development(data: Path) -> None:
    file = data / "msrvtt/captions.jsonl"
    captions = read_json_lines(file, lambda fields: fields["captions"][10])
    rows, labels = translated("development", captions.__getitem__), read_labels([file], 4)[file]
    labelled = load_labelled(chosen := [labels[row["place"]] for row in rows], None)
    with Store(labelled.store) as store:
        videos = [store.find_video(str(label.video)) for label in chosen]
    for name, texts, searcher in versions(rows, labelled.store):
        sentences = searcher.embedder.sentences(texts)
        pairs = zip(labelled.scenes, texts, strict=True)
        reels = plain_reels([replace(scene, sentences=[sentences[text]]) for scene, text in pairs])
        f1 = evaluate_moments(searcher.picker.head, reels)[HEAD].f1.mean
        print(f"{name}: {ranking(searcher, texts, videos, videos)}, F1 on reels {f1:.3f}")


def main(data: Path) -> None:
    files = [data / "msrvtt/queries.jsonl", data / "activitynet/moments.jsonl"]
    queries, timed = read_labels(files, 1).values()
    labelled = load_labelled(queries, None)
    rows = translated("msrvtt", lambda place: queries[place].sentences[0])
    right = [labelled.searches[row["place"]][1] for row in rows]
    for name, texts, searcher in versions(rows, labelled.store):
        print(f"MSR-VTT, {name}: {ranking(searcher, texts, right, list(labelled.videos))}")

    rows = translated("activitynet", lambda place: timed[place].sentences[0])
    labelled = load_labelled(timed, None)
    moments = {moment.search: moment for moment in labelled.moments}
    with Store(labelled.store) as store:
        ids = [store.find_video(str(timed[row["place"]].video)).id for row in rows]
    for name, texts, searcher in versions(rows, labelled.store):
        sentences = searcher.embedder.sentences(texts)
        asked = [
            replace(moments[row["en"], id_], sentence=sentences[text], search=(text, id_))
            for row, id_, text in zip(rows, ids, texts, strict=True)
        ]
        scores = evaluate_moments(searcher.picker.head, asked, Evaluator(searcher, labelled).pick)
        f1, cosine = scores[HEAD].f1.mean, scores[COSINE].f1.mean
        print(f"ActivityNet, {name}: F1 {f1:.3f}, by cosine {cosine:.3f}")


if __name__ == "__main__":
    (development if sys.argv[2:] == ["development"] else main)(Path(sys.argv[1]))
