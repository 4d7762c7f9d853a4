"""What runs in Ray's workers: actors that hold the models, and a task that decodes one video.

Decoding is apart from the models so that the two overlap, one long video can keep every actor
busy, and a decoder's crash costs only its own file. Each imports only what it runs.
"""

import itertools
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import ray

from gtpsearch.gtp.errors import VideoError
from gtpsearch.gtp.int8_backbone import Int8PictureEmbedder, int8_is_fast_here
from gtpsearch.indexer.compute import Halves, compute
from gtpsearch.indexer.job import Event, Failed, Job, Setup
from gtpsearch.indexer.pixels import Pixels


class BackboneActor:
    def __init__(self, setup: Setup, threads: int) -> None:
        if setup.device == "cpu" and not setup.exact and int8_is_fast_here():
            self._embed = Int8PictureEmbedder(setup.backbone, setup.cache, threads).embed
            return
        import torch

        from gtpsearch.gtp.backbone import PictureEmbedder

        torch.set_num_threads(threads)
        self._embed = PictureEmbedder(setup.backbone, torch.device(setup.device)).embed

    def embed(self, pictures: Pixels) -> Halves:
        return self._embed(pictures)


class HeadActor:
    def __init__(self, setup: Setup) -> None:
        import torch

        from gtpsearch.gtp.head_file import load_head

        torch.set_num_threads(1)
        self._head = load_head(setup.head, setup.device)

    def encode(self, features: Halves) -> Halves:
        return self._head.encode_video(features)


class _RemoteModels:
    def __init__(self, backbones: Sequence[Any], head: Any) -> None:
        self.batches_in_flight = len(backbones) + 1
        self._backbones = itertools.cycle(random.sample(backbones, len(backbones)))
        self._head = head

    def embed(self, pictures: Pixels) -> Callable[[], Halves]:
        features: ray.ObjectRef[Halves] = next(self._backbones).embed.remote(pictures)
        return lambda: ray.get(features)

    def encode(self, features: Halves) -> Halves:
        encodings: ray.ObjectRef[Halves] = self._head.encode.remote(features)
        return ray.get(encodings)


def video_task(job: Job, backbones: Sequence[Any], head: Any) -> Iterator[Event]:
    try:
        yield from compute(job, _RemoteModels(backbones, head))
    except VideoError as error:
        yield Failed.of(job, error)
