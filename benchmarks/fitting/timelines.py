"""QVHighlights: real untrimmed videos with people's labels, known only by a caption for each clip.

Each caption is mapped to the feature that such captions come with in real footage. What that map
misses is added back as noise, which lasts over a video, a shot, or clips that are described alike.
"""

import hashlib
import json
import zipfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from benchmarks.fitting.material import Captioned, features_of, json_lines
from gtpsearch.gtp.backbone.sentence_cache import embed_cached
from gtpsearch.gtp.files import cache_folder, replacing
from gtpsearch.gtp.runtimes.devices import usable_cores
from gtpsearch.gtp.runtimes.on_numpy import Floats, unit, widened
from gtpsearch.gtp.runtimes.on_onnx import Session
from gtpsearch.gtp.training.examples import Moment

_SMALL_ENCODER = "Xenova/all-MiniLM-L6-v2"
_BATCH = 16
_CAPTIONS = 4
_RIDGE = 5
_MOST_RIGHT_CLIPS = 16  # In a longer moment, nearly any pick is right.
_DRAWS = 2

# Set so that cosines between clips, and to the sentence, are spread as in activitynet-val.
_GAIN = 1.5
_SHOT_SHARE = 0.4
_NOISE_SHARES = np.array([0.3, 0.25, 0.33, 0.12])  # Video, alike captions, shot, clip.
_UNSAID_IN_VIDEO, _UNSAID_IN_MOMENT = 0.08, 0.02
"""At most this much of the sentence is added, for what pictures show and captions leave out."""


class Imitator:
    """From a video's captions to features like real ones. It learns from captioned `footage`."""

    def __init__(self, footage: Sequence[Sequence[Captioned]]) -> None:
        texts = ([text for one in some for text in one.captions[:_CAPTIONS]] for some in footage)
        x = np.concatenate(list(map(meanings, texts)))
        frames = [widened(features_of(one.frames)) for some in footage for one in some]
        firsts, means = np.stack([f[0] for f in frames]), np.stack([f.mean(0) for f in frames])
        self._meaning, self._look = x.mean(0), firsts.mean(0)
        x, y = x - self._meaning, (means - self._look).repeat(_CAPTIONS, 0)
        self._map = np.linalg.solve(x.T @ x + _RIDGE * np.eye(x.shape[1]), x.T @ y)
        self._misses = (
            firsts - self._look - x.reshape(len(firsts), _CAPTIONS, -1).mean(1) @ self._map
        )

    def features(self, captions: Sequence[str], random: np.random.Generator) -> Floats:
        said, places = meanings(captions), np.arange(len(captions))
        alike = said @ said.T
        changes = np.append(0, 1 - alike.diagonal(1))
        shots = np.cumsum(random.random(len(said)) < ((changes - 0.3) / 0.5).clip(0.02, 0.9))
        same_shot = shots[:, None] == shots
        said += _SHOT_SHARE * (same_shot @ said / same_shot.sum(1, keepdims=True) - said)
        video, described, shot, clip = random.dirichlet(12 * _NOISE_SHARES)
        covariance = (
            video
            + described * np.exp((alike - 1) / 0.35)
            + shot * same_shot * np.exp(-np.abs(places[:, None] - places) / 10)
            + (clip + 1e-3) * np.eye(len(said))
        )
        noise = np.linalg.cholesky(covariance) @ random.choice(self._misses, len(said))
        return unit(self._look + _GAIN * (said - self._meaning) @ self._map + noise)


def imitated_moments(material: Path, imitator: Imitator) -> list[Moment]:
    files = ("highlight_test_with_gt.jsonl", "highlight_val_release.jsonl")
    labels = [line for name in files for line in json_lines(material / "moment_detr/data" / name)]
    labels = [line for line in labels if len(line["relevant_clip_ids"]) <= _MOST_RIGHT_CLIPS]
    captions, sentences = clip_captions(material), embed_cached(line["query"] for line in labels)
    random, moments = np.random.default_rng(0), []
    for line in labels * _DRAWS:
        features, sentence = (
            imitator.features(captions[line["vid"]], random),
            sentences[line["query"]],
        )
        right = np.isin(np.arange(len(features)), line["relevant_clip_ids"])
        unsaid = random.uniform(0, _UNSAID_IN_VIDEO) + random.uniform(0, _UNSAID_IN_MOMENT) * right
        rows = unit(features + unsaid[:, None] * sentence.vector).astype(np.float16)
        source = line["vid"].rsplit("_", 2)[0]
        if right.any():
            moments.append(
                Moment(sentence, rows, right, np.ones_like(right), source, imitated=True)
            )
    return moments


def clip_captions(material: Path) -> dict[str, list[str]]:
    folder = material / "VTG-GPT/data/qvhighlights/caption"
    files: list[Path | zipfile.Path] = list(folder.glob("test/*.jsonl"))
    files += zipfile.Path(folder / "val.zip", "val/").iterdir()
    return {
        file.stem: [json.loads(line)["description"] for line in file.read_bytes().splitlines()]
        for file in sorted(files, key=lambda file: file.name)
    }


def meanings(texts: Sequence[str]) -> Floats:
    """By a small text encoder. The backbone would take fifteen times as long."""
    name = hashlib.sha256("\n".join([_SMALL_ENCODER, *texts]).encode()).hexdigest()[:32]
    path = cache_folder() / "meanings" / f"{name}.npy"
    if not path.exists():
        tokenizer, model = _small_encoder()
        distinct = sorted(set(texts), key=lambda text: (len(text), text))
        vectors: dict[str, Floats] = {}
        for first in range(0, len(distinct), _BATCH):
            rows = tokenizer.encode_batch(some := distinct[first : first + _BATCH])
            ids, mask = np.array([r.ids for r in rows]), np.array([r.attention_mask for r in rows])
            (states,) = model(input_ids=ids, attention_mask=mask, token_type_ids=0 * ids)
            vectors.update(zip(some, unit((states * mask[..., None]).sum(1)), strict=True))
        with replacing(path) as partial, partial.open("wb") as file:
            np.save(file, np.stack([vectors[text] for text in texts]).astype(np.float16))
    return unit(np.load(path))


@cache
def _small_encoder() -> tuple[Tokenizer, Session]:
    tokenizer = Tokenizer.from_file(hf_hub_download(_SMALL_ENCODER, "tokenizer.json"))
    tokenizer.enable_truncation(32)
    tokenizer.enable_padding()
    model = Path(hf_hub_download(_SMALL_ENCODER, "onnx/model_quantized.onnx"))
    return tokenizer, Session(model, usable_cores())
