"""What runs in Ray's workers: actors that hold the models, and a task that decodes one video.

Decoding is apart from the models so that the two overlap, one long video can keep every actor
busy, and a decoder's crash costs only its own file.
"""

import itertools
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import ray

from gtpsearch.gtp.errors import VideoError
from gtpsearch.indexer.compute import Halves, compute
from gtpsearch.indexer.decode import Pixels
from gtpsearch.indexer.job import Event, Failed, Job, Setup


class ModelActor:
    def __init__(self, setup: Setup, threads: int) -> None:
        import torch  # Here, so that the decoding tasks do without it.

        from gtpsearch.gtp.backbone import PictureEmbedder
        from gtpsearch.gtp.head_file import load_head

        torch.set_num_threads(threads)
        device = torch.device(setup.device)
        self._embedder = PictureEmbedder(setup.backbone, device)
        self._head = load_head(setup.head, device)

    def embed(self, pictures: Pixels) -> Halves:
        return self._embedder.embed(pictures)

    def encode(self, features: Halves) -> Halves:
        return self._head.encode_video(features)


class _RemoteModels:
    def __init__(self, actors: Sequence[Any]) -> None:
        self.batches_in_flight = len(actors) + 1
        self._actors = itertools.cycle(random.sample(actors, len(actors)))

    def embed(self, pictures: Pixels) -> Callable[[], Halves]:
        features: ray.ObjectRef[Halves] = next(self._actors).embed.remote(pictures)
        return lambda: ray.get(features)

    def encode(self, features: Halves) -> Halves:
        encodings: ray.ObjectRef[Halves] = next(self._actors).encode.remote(features)
        return ray.get(encodings)


def video_task(job: Job, actors: Sequence[Any]) -> Iterator[Event]:
    try:
        yield from compute(job, _RemoteModels(actors))
    except VideoError as error:
        yield Failed(job, str(error))
