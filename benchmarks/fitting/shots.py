"""Fit the weights that tell which shots match: python -m benchmarks.fitting.shots DATA MATERIAL

It is a logistic regression on edits that are joined from the features of the held-out clips. An
edit has shots of six clips that are not its subject, and of those that are: one clip for one of
its captions, or one or three whose captions agree on a word.
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from benchmarks.fitting.material import features_of, is_held_out, msrvtt_clips
from benchmarks.fitting.searches import mentions, plain_words, reserved_words
from gtpsearch.gtp.backbone.embedding import Embedding
from gtpsearch.gtp.backbone.sentence_cache import embed_cached
from gtpsearch.gtp.runtimes.on_numpy import Halves
from gtpsearch.gtp.timeline import CLIP_SECONDS
from gtpsearch.indexer.store.clips import StoredClips
from gtpsearch.indexer.store.reader import Video
from gtpsearch.indexer.store.shots import StoredShots
from gtpsearch.query.embedder import RequestEmbedding
from gtpsearch.query.shots.judge import Judge
from gtpsearch.query.views import Views

EDITS = 1500
OTHERS = 6
AGREEING_CAPTIONS = 8


def views_of(shots: Sequence[Halves]) -> Views:
    counts, features = np.array([len(shot) for shot in shots]), np.concatenate(shots)
    ends, none = counts.cumsum(), np.full(len(shots), np.nan)
    times = (CLIP_SECONDS * places.astype(float) for places in (ends - counts, ends))
    start, end = times
    return Views(
        Video(0, "", float(end[-1]), 0, 0, 0, False, None),
        StoredClips("", features, features, np.full(len(features), 50, np.float32)),
        StoredShots(start, end, ends - counts, counts, none, none, features[:0]),
    )


def edits(data: Path, material: Path) -> Iterator[tuple[Embedding, list[Halves], list[Halves]]]:
    """A sentence, the shots of its subject, and the others."""
    clips, random = msrvtt_clips(data, material), np.random.default_rng(0)
    words = plain_words(clips, reserved_words(data))
    scenes = [clip for clip in clips if is_held_out(clip.source) and len(clip.frames) > 2]
    features, counts = [features_of(scene.frames) for scene in scenes], mentions(words, scenes)
    sentences = embed_cached([*words, *(scene.captions[0] for scene in scenes)])
    usable = np.flatnonzero((counts >= AGREEING_CAPTIONS).any(1))

    def shots(numbers: NDArray[np.intp], count: int) -> list[Halves]:
        videos = [features[number] for number in random.permutation(numbers)[:count]]
        return [
            video[(start := random.integers(len(video))) : start + random.integers(1, 4)]
            for video in videos
            for _ in range(random.integers(1, 4))
        ]

    for number in range(EDITS):
        if number % 3 == 0:
            is_subject = np.arange(len(scenes)) == (own := random.integers(len(scenes)))
            text, is_other = scenes[own].captions[0], ~is_subject
        else:
            named, text = counts[word := random.choice(usable)], words[word]
            is_subject, is_other = named >= AGREEING_CAPTIONS, named == 0
        subject = shots(np.flatnonzero(is_subject), 3 if number % 3 == 2 else 1)
        yield sentences[text], subject, shots(np.flatnonzero(is_other), OTHERS)


def main(data: Path, material: Path) -> None:
    rows, labels = [], []
    for sentence, subject, others in edits(data, material):
        views = views_of([*subject, *others])
        judge = Judge(views, RequestEmbedding(sentence))
        right = views.shot < len(subject)
        if right[judge.best]:
            rows.append(judge.signs(np.arange(len(views))))
            labels.append(right)
    signs, right = np.concatenate(rows), np.concatenate(labels)

    def loss(weights: NDArray[np.float64]) -> float:
        return float(np.logaddexp(0, np.where(right, -1, 1) * (signs @ weights)).mean())

    weights = minimize(loss, np.zeros(signs.shape[1])).x
    hits = ((signs @ weights > 0) & right).sum()
    print(f"Same-subject weights: {weights.round(2).tolist()}, from {len(rows)} edits")
    print(f"Precision {hits / (signs @ weights > 0).sum():.2f}, recall {hits / right.sum():.2f}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
