"""Join labels with their videos' features and their sentences' vectors, for `train` and `eval`."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.agreement import most_agreed
from gtpsearch.gtp.assets import cache_folder
from gtpsearch.gtp.backbone import Sentence
from gtpsearch.gtp.examples import Features, Moment, Scene
from gtpsearch.gtp.labels import Label
from gtpsearch.gtp.metrics import right_clips
from gtpsearch.gtp.selection import pickable_clips
from gtpsearch.gtp.sentence_cache import embed_cached
from gtpsearch.gtp.timeline import CLIP_SECONDS, clip_count
from gtpsearch.indexer import index
from gtpsearch.indexer.locations import Location, StrPath, locate
from gtpsearch.indexer.store import Store

_log = logging.getLogger(__name__)


@dataclass
class Labelled:
    """`searches` pairs each query, timed or not, with the id of its video in `videos`."""

    moments: list[Moment] = field(default_factory=list)
    scenes: list[Scene] = field(default_factory=list)
    searches: list[tuple[Sentence, str]] = field(default_factory=list)
    videos: dict[str, Features] = field(default_factory=dict)


def load_labelled(
    labels: Sequence[Label],
    store: StrPath | None,
    on_progress: Callable[[str, float, int], None] = lambda *_: None,
    device: str = "cpu",
) -> Labelled:
    """Indexes the videos first. By default that is in a cache, apart from the user's library."""
    store = store or cache_folder() / "labelled"
    by_video: dict[Location, list[Label]] = {}
    for label in labels:
        by_video.setdefault(locate(label.video), []).append(label)
    index(
        by_video,
        store=store,
        device=device,
        on_progress=lambda p: on_progress("Indexing", p.done, p.total),
    )
    sentences = embed_cached(
        (text for label in labels for text in label.sentences),
        lambda done, total: on_progress("Embedding sentences", done, total),
        device,
    )
    labelled = Labelled()
    with Store(store) as opened:
        for path, its_labels in by_video.items():
            if (video := opened.video_at(path)) is None:
                continue  # `index` has named it, with the reason.
            clips, duration = opened.clips(video), video.duration_seconds
            pickable = pickable_clips(clips.contrasts, duration)
            for label in its_labels:
                embedded = [sentences[text] for text in label.sentences]
                if label.captions:
                    whole = slice(max(1, int(duration // CLIP_SECONDS)))
                    scene = Scene(embedded, clips.features[whole], pickable[whole], label.source)
                    labelled.scenes.append(scene)
                    continue
                labelled.searches.append((embedded[0], video.id))
                labelled.videos[video.id] = clips.features
                if (right := _right_clips(label, duration)) is None:
                    continue
                if right.any():
                    moment = Moment(embedded[0], clips.features, right, pickable, label.source)
                    labelled.moments.append(moment)
                else:
                    _log.warning(
                        "Left out %r: its times cover less than 1 s of every clip of %s (%g s).",
                        *(label.query, path, duration),
                    )
    return labelled


def _right_clips(label: Label, duration_seconds: float) -> NDArray[np.bool_] | None:
    if label.thumbnails:
        return np.isin(np.arange(clip_count(duration_seconds)), most_agreed(label.thumbnails))
    return None if label.interval is None else right_clips(*label.interval, duration_seconds)
