"""The features of real pictures, for large stores. Embedding them takes about an hour, once.

MATERIAL is as in benchmarks/fitting/material.py.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import av
import numpy as np
from PIL import Image

from benchmarks.fitting.material import Frame, feature_of, features_of, msrvtt_clips
from gtpsearch.gtp.files import cache_folder, fingerprint, replacing
from gtpsearch.gtp.runtimes.on_numpy import Halves
from gtpsearch.gtp.timeline import CLIP_SECONDS

_SHORT_SECONDS = 40


def real_videos(data: Path, material: Path) -> list[Halves]:
    """The features of each source, in time order. A photograph is a source of one."""
    return [*map(clip_features, videos(data, material)), *map(features_of, stills(data, material))]


def videos(data: Path, material: Path) -> list[Path]:
    return sorted([*data.glob("*/videos/*"), *material.glob("Reverse-Video-Search/t*/*/*.mp4")])


def stills(data: Path, material: Path) -> list[Sequence[Frame]]:
    photos = sorted(material.glob("Image-Text-Matching/data/images/*.jpg"))
    recipes = sorted(material.glob("YouCook2-Demo/YouCook2/*/"))
    return [
        *(clip.frames for clip in msrvtt_clips(data, material)),
        *([Frame(path)] for path in photos),
        *([Frame(path) for path in sorted(folder.glob("*.jpg"))] for folder in recipes),
    ]


def clip_features(video: Path) -> Halves:
    path = cache_folder() / "pictures" / f"{fingerprint(video)}.npy"
    if not path.exists():
        with replacing(path) as partial, partial.open("wb") as file:
            np.save(file, np.stack(list(map(feature_of, _middle_frames(video)))))
    features: Halves = np.load(path)
    return features


def _middle_frames(video: Path) -> Iterator[Image.Image]:
    """Of each clip, or in a short video, which is mostly one scene, of every fourth."""
    with av.open(video) as container:
        is_short = (container.duration or 0) < _SHORT_SECONDS * av.time_base
        wanted = CLIP_SECONDS / 2
        for frame in container.decode(video=0):
            if frame.time >= wanted:
                wanted += CLIP_SECONDS * (4 if is_short else 1)
                yield frame.to_image()
