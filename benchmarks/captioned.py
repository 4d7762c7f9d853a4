"""MSR-VTT's videos as scenes with tags, to be joined into long videos."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.files import cache_folder
from gtpsearch.gtp.timeline import CLIP_SECONDS
from gtpsearch.indexer import index
from gtpsearch.indexer.store.clips import read_clips
from gtpsearch.indexer.store.reader import Store

CONCEPTS = (
    "airplane", "baby", "basketball", "beach", "bird", "boat", "bowl", "car", "cartoon", "cat",
    "computer", "couch", "crowd", "dog", "dress", "fish", "food", "football", "guitar", "horse",
    "kitchen", "makeup", "minecraft", "monkey", "motorcycle", "paper", "phone", "piano", "road",
    "snow", "soccer", "stage", "stroller", "tennis", "toy", "water", "wrestling",
)  # fmt: skip
SHOWN_FROM_CAPTIONS = 3


@dataclass(frozen=True)
class Scene:
    """`mentions` counts the captions that name each concept."""

    features: NDArray[np.float16]
    contrasts: NDArray[np.float32]
    mentions: NDArray[np.int64]


def read_scenes(data: Path) -> list[Scene]:
    folder, scenes = cache_folder() / "labelled", []
    index(data / "msrvtt/videos", store=folder)
    with Store(folder) as store:
        for line in (data / "msrvtt/captions.jsonl").read_text(encoding="utf-8").splitlines():
            row = json.loads(line)
            video = store.find_video(data / "msrvtt" / row["video"])
            clips, whole = read_clips(store, video), int(video.duration_seconds // CLIP_SECONDS)
            mentions = [
                sum(bool(re.search(rf"\b{word}s?\b", text)) for text in row["captions"])
                for word in CONCEPTS
            ]
            scenes.append(
                Scene(clips.features[:whole], clips.contrasts[:whole], np.array(mentions))
            )
    return scenes
