"""Captioned pictures from public data sets, embedded once and kept in the cache.

MATERIAL is a folder with a clone of each repository that docs/model-card.md lists.
"""

import hashlib
import json
import random
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from gtpsearch.gtp.backbone.embedders import EmbedPictures, picture_embedder
from gtpsearch.gtp.backbone.spec import PICTURE_SIDE, backbone_files
from gtpsearch.gtp.files import cache_folder, replacing
from gtpsearch.gtp.runtimes.devices import CPU, usable_cores
from gtpsearch.gtp.runtimes.on_numpy import Halves


@dataclass(frozen=True)
class Frame:
    """A picture's file, or one `half` of a file that holds two side by side."""

    path: Path
    half: int | None = None


@dataclass(frozen=True)
class Captioned:
    source: str
    frames: list[Frame]
    captions: list[str]


def json_lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def msrvtt_clips(data: Path, material: Path) -> list[Captioned]:
    """Those that share no source video with the 1,000 that are evaluated.

    A clip has two frames, to save time. One that is held out has up to eight, as a passage does.
    """
    evaluated = {line["source"] for line in json_lines(data / "msrvtt/captions.jsonl")}
    sources: dict[str, str] = {}
    captions = defaultdict(list)
    for path in sorted(material.glob("MSR-VTT-DataCleaning/clean_process/*.zip")):
        with zipfile.ZipFile(path) as archive:
            [name] = [name for name in archive.namelist() if name.endswith(".json")]
            info = json.loads(archive.read(name))
        sources |= {video["video_id"]: video["url"].split("v=")[1] for video in info["videos"]}
        for sentence in info["sentences"]:
            captions[sentence["video_id"]].append(sentence["caption"].strip())
    pairs = defaultdict(list)
    for path in sorted(material.glob("imagecode-msrvtt-pairs/all_concat/*/*.jpg")):
        pairs[path.parent.name.split("_")[1].split("-")[0]].append(path)
    return [
        Captioned(
            sources[name],
            _frames(paths, 4 if is_held_out(sources[name]) else 0),
            random.Random(name).sample(captions[name], len(captions[name])),
        )
        for name, paths in pairs.items()
        if sources[name] not in evaluated
    ]


def is_held_out(source: str) -> bool:
    return zlib.crc32(source.encode()) % 4 == 0


def _frames(paths: Sequence[Path], whole_files: int) -> list[Frame]:
    early, late = paths[len(paths) // 4], paths[3 * len(paths) // 4]
    if not whole_files:
        return [Frame(early, 0), Frame(late, 1)]
    files = list(dict.fromkeys([early, late, paths[0], paths[-1]]))[:whole_files]
    return [Frame(path, half) for path in sorted(files) for half in (0, 1)]


def flickr_photos(material: Path) -> list[Captioned]:
    """A fixed random thousand."""
    captions = defaultdict(list)
    lines = material / "image_caption_generator/Flickr8k.token.txt"
    for line in lines.read_text(encoding="utf-8").splitlines():
        name, caption = line.split(maxsplit=1)
        captions[name.split("#")[0]].append(caption.rstrip(" ."))
    paths = sorted(material.glob("Image-Text-Matching/data/images/*.jpg"))
    random.Random(0).shuffle(paths)
    return [Captioned(path.name, [Frame(path)], captions[path.name]) for path in paths[:1000]]


def features_of(frames: Sequence[Frame]) -> Halves:
    return np.stack([_feature(frame) for frame in frames])


def _feature(frame: Frame) -> Halves:
    name = hashlib.sha256(frame.path.read_bytes()).hexdigest()[:32]
    path = cache_folder() / "pictures" / name[:2] / f"{name}-{frame.half}.npy"
    if not path.exists():
        with Image.open(frame.path) as picture:
            width = picture.width // 2
            box = None
            if frame.half is not None:
                box = (frame.half * width, 0, (frame.half + 1) * width, picture.height)
            whole = picture.convert("RGB").crop(box)
        with replacing(path) as partial, partial.open("wb") as file:
            np.save(file, feature_of(whole))
    feature: Halves = np.load(path)
    return feature


def feature_of(picture: Image.Image) -> Halves:
    small = picture.resize((PICTURE_SIDE, PICTURE_SIDE), Image.Resampling.BILINEAR)
    return _embedder()(np.asarray(small)[None])[0]


@cache
def _embedder() -> EmbedPictures:
    return picture_embedder(backbone_files(), CPU, usable_cores())


def cooking_steps(material: Path) -> list[Captioned]:
    """One frame of each video of YouCook2, with the step of the recipe that it shows."""
    folder = material / "YouCook2-Demo"
    videos = json.loads((folder / "youcook.json").read_text(encoding="utf-8"))["data"]
    return [
        Captioned(v["video_id"], [Frame(folder / "YouCook2" / v["image_path"][1])], [v["text"][1]])
        for v in videos
    ]
