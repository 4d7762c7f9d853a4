"""Join labels with their videos' features and their sentences' vectors, for `train` and `eval`."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.backbone.embedding import Embedding
from gtpsearch.gtp.backbone.languages import as_english
from gtpsearch.gtp.backbone.sentence_cache import embed_cached
from gtpsearch.gtp.backbone.spec import FEATURE_SIZE
from gtpsearch.gtp.files import cache_folder
from gtpsearch.gtp.head.selection import pickable_clips
from gtpsearch.gtp.runtimes.on_numpy import Halves
from gtpsearch.gtp.timeline import CLIP_SECONDS, clip_count
from gtpsearch.gtp.training.agreement import most_agreed
from gtpsearch.gtp.training.examples import Moment, Scene
from gtpsearch.gtp.training.labels.label import Label
from gtpsearch.gtp.training.metrics import right_clips
from gtpsearch.indexer.run import index_without_vectors
from gtpsearch.indexer.sources.locations import Location, StrPath, locate
from gtpsearch.indexer.store.clips import StoredClips, read_clips
from gtpsearch.indexer.store.reader import Store, Video

_log = logging.getLogger(__name__)


@dataclass
class Labelled:
    """`searches` pairs each query, timed or not, with its video, which is in the `store`."""

    moments: list[Moment] = field(default_factory=list)
    scenes: list[Scene] = field(default_factory=list)
    searches: list[tuple[str, Video]] = field(default_factory=list)
    videos: dict[Video, Halves] = field(default_factory=dict)
    captions: dict[Video, list[str]] = field(default_factory=dict)
    store: StrPath | None = None


def load_labelled(
    labels: Sequence[Label],
    store: StrPath | None,
    on_progress: Callable[[str, float, int], None] = lambda *_: None,
    device: str = "cpu",
) -> Labelled:
    """Indexes the videos first. By default that is in a cache, apart from the user's library."""
    labelled = Labelled()
    by_video: dict[Location, list[Label]] = {}
    for label in labels:
        if label.video is None:
            _add_without_video(labelled, label)
        else:
            by_video.setdefault(locate(label.video), []).append(label)
    if not by_video:
        return labelled

    labelled.store = store = _indexed(by_video, store, on_progress, device)
    sentences = embed_cached(
        (text for label in labels if label.video for text in label.sentences),
        lambda done, total: on_progress("Embedding sentences", done, total),
        device,
    )
    with Store(store) as opened:
        for path, its_labels in by_video.items():
            if video := opened.video_at(path):  # Else `index` has named it, with the reason.
                clips = read_clips(opened, video)
                for label in its_labels:
                    embedded = [as_english(sentences[text]) for text in label.sentences]
                    _add(labelled, label, embedded, video, clips)
    return labelled


def load_captions(
    labels: Sequence[Label],
    store: StrPath | None,
    on_progress: Callable[[str, float, int], None] = lambda *_: None,
    device: str = "cpu",
) -> Labelled:
    """As `load_labelled`, but it gives only the videos' `captions`, and embeds none of them."""
    paths = [(locate(label.video), label.all_captions) for label in labels if label.video]
    labelled = Labelled(store=_indexed([path for path, _ in paths], store, on_progress, device))
    with Store(labelled.store) as opened:
        for path, captions in paths:
            if video := opened.video_at(path):
                labelled.captions.setdefault(video, []).extend(captions)
    return labelled


def _indexed(
    paths: Iterable[Location],
    store: StrPath | None,
    on_progress: Callable[[str, float, int], None],
    device: str,
) -> StrPath:
    store = store or cache_folder() / "labelled"
    index_without_vectors(paths, store, device, lambda p: on_progress("Indexing", p.done, p.total))
    return store


def _add(
    labelled: Labelled, label: Label, sentences: list[Embedding], video: Video, clips: StoredClips
) -> None:
    features, duration = clips.features, video.duration_seconds
    pickable = pickable_clips(clips.contrasts, duration)
    if label.captions:
        whole = slice(max(1, int(duration // CLIP_SECONDS)))
        labelled.scenes.append(Scene(sentences, features[whole], pickable[whole], label.source))
        return
    labelled.searches.append((label.sentences[0], video))
    labelled.videos[video] = features
    search: tuple[str, str] | None = (label.sentences[0], video.id)
    if label.interval and label.thumbnails:
        search, (start, end) = None, label.interval
        first = round(start / CLIP_SECONDS)  # The store's clips lie on a grid; these need not.
        part = slice(first, first + clip_count(end - start))
        if len(features := features[part]):
            pickable = pickable_clips(clips.contrasts[part], end - start)
    if label.thumbnails:
        right = _agreed_clips(label, len(features))
    elif label.interval:
        right = right_clips(*label.interval, duration)
    else:
        return
    _add_moment(labelled, label, sentences[0], features, right, pickable, search)


def _add_without_video(labelled: Labelled, label: Label) -> None:
    """With no features and no words, a clip has nothing but its position."""
    assert label.interval is not None
    count = clip_count(seconds := label.interval[1] - label.interval[0])
    nothing, features = Embedding.wordless(np.zeros(FEATURE_SIZE)), _blank_features(count)
    right, pickable = _agreed_clips(label, count), pickable_clips(np.zeros(count, "f4"), seconds)
    _add_moment(labelled, label, nothing, features, right, pickable)


@cache
def _blank_features(count: int) -> Halves:
    return np.zeros((count, FEATURE_SIZE), np.float16)


def _agreed_clips(label: Label, count: int) -> NDArray[np.bool_]:
    return np.isin(np.arange(count), most_agreed(label.thumbnails))


def _add_moment(
    labelled: Labelled,
    label: Label,
    sentence: Embedding,
    features: Halves,
    right: NDArray[np.bool_],
    pickable: NDArray[np.bool_],
    search: tuple[str, str] | None = None,
) -> None:
    if right.any():
        moment = Moment(sentence, features, right, pickable, label.source, label.thumbnails, search)
        labelled.moments.append(moment)
    else:
        _log.warning(
            "Left out %r: its times cover less than 1 s of every clip of %s.",
            *(label.query, label.video or label.source),
        )
