"""What runs in Ray's workers: actors that hold the models, and a task that decodes one video.

Decoding is apart from the models so that the two overlap, one long video can keep every actor
busy, and a decoder's crash costs only its own file. Each imports only what it runs.
"""

import hashlib
import queue
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import ray

from gtpsearch.gtp.backbone.embedders import EmbedPictures, picture_embedder
from gtpsearch.gtp.backbone.spec import backbone_files
from gtpsearch.gtp.batching import joining
from gtpsearch.gtp.errors import ModelError, VideoError
from gtpsearch.gtp.files import short_id
from gtpsearch.gtp.head.selection import open_head
from gtpsearch.gtp.runtimes.devices import CPU, runs_on_onnx
from gtpsearch.gtp.runtimes.on_numpy import Halves
from gtpsearch.gtp.speech import Transcriber, Word, speech_folder
from gtpsearch.indexer.jobs.messages import (
    Advanced,
    Analysed,
    AnalysisJob,
    Event,
    Failed,
    Identified,
    Job,
    Setup,
)
from gtpsearch.indexer.jobs.work import analyse, uploading
from gtpsearch.indexer.media.pixels import Pixels
from gtpsearch.indexer.media.sound import Samples
from gtpsearch.indexer.sources.files import pieces_of
from gtpsearch.indexer.store.blobs import Blobs

GPU_REQUESTS = 32
"""How many small batches, from any videos, a GPU joins into one."""


class BackboneActor:
    def __init__(self, setup: Setup, device: str, threads: int) -> None:
        if not runs_on_onnx(device):
            import torch

            torch.set_num_threads(threads)
        files = setup.backbone or backbone_files()
        self._load = partial(picture_embedder, files, device, threads, exact=setup.exact)
        embed = self._load()
        self._embed = embed if device == "cpu" else joining(embed, most=GPU_REQUESTS)
        self._owns_threads = runs_on_onnx(device) and threads > 1
        self._free: queue.SimpleQueue[EmbedPictures] = queue.SimpleQueue()
        self._free.put(embed)

    def embed(self, pictures: Pixels) -> Halves:
        """Calls that share a model would share its few threads, so each then gets its own."""
        if not self._owns_threads:
            return self._embed(pictures)
        try:
            embed = self._free.get_nowait()
        except queue.Empty:
            embed = self._load()
        try:
            return embed(pictures)
        finally:
            self._free.put(embed)


class HeadActor:
    """The video encoder is too small to gain from a GPU."""

    def __init__(self, setup: Setup) -> None:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "head")).write_bytes(setup.head)
            self._head = open_head(path, CPU)

    def encode(self, features: Halves) -> Halves:
        return self._head.encode_video(features)


class SpeechActor:
    def __init__(self, setup: Setup, device: str, threads: int) -> None:
        self._setup, self._device, self._threads = setup, device, threads

    @cached_property
    def _transcriber(self) -> Transcriber:
        """Not before it is needed: transcripts come after all features."""
        folder = self._setup.speech_folder or speech_folder(str(self._setup.speech_model))
        return Transcriber(folder, self._device, self._threads)

    def words(self, samples: Samples) -> list[Word]:
        return self._transcriber.words(samples)


@dataclass
class RemoteModels:
    backbones: Sequence[Any]
    head: Any
    speech: Any
    batches_in_flight: int
    turn: int

    def embed(self, pictures: Pixels) -> Callable[[], Halves]:
        self.turn = (self.turn + 1) % len(self.backbones)
        return partial(_answer, self.backbones[self.turn].embed.remote(pictures))

    def encode(self, features: Halves) -> Halves:
        return _answer(self.head.encode.remote(features))

    def transcribe(self, samples: Samples) -> Callable[[], list[Word] | None]:
        words = self.speech.words.remote(samples)
        answer = partial(_answer, words, passed_on=(VideoError, MemoryError))
        return lambda: answer() if ray.wait([words], timeout=0.5)[0] else None


def _answer(pending: Any, passed_on: tuple[type[Exception], ...] = ()) -> Any:
    try:
        return ray.get(pending)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, passed_on):
            raise error.cause from None
        raise ModelError(f"A model failed: {error.cause!r}") from None


@dataclass(frozen=True)
class Piece:
    """Part of one of a job's files, on its way to the driver."""

    name: str
    data: bytes


def video_task(
    job: Job,
    models: RemoteModels,
    shares_disk: bool,
    sent: Sequence[Any] | None,
    blobs: Blobs | None,
) -> Iterator[Event | Piece]:
    """`sent` holds the file's content, if only the driver can read it.

    The job's files go to `blobs`, or without that to its folder on the driver's disk.
    """
    content = pieces_of(job.source) if sent is None else (ray.get(piece) for piece in sent)
    try:
        if not isinstance(job, AnalysisJob):
            yield from _identify(content)
            return
        with ExitStack() as stack:
            if not shares_disk:
                own = stack.enter_context(tempfile.TemporaryDirectory(prefix="gtpsearch"))
                job = replace(job, folder=Path(own))
            if shares_disk and isinstance(job.source, Path):
                events = analyse(job, job.source, models)
            else:
                events = _fetch_and_work(job, content, models)
            if blobs:
                yield from uploading(events, job.folder, blobs)
            else:
                yield from events if shares_disk else _sending_files(events, job.folder)
    except ray.exceptions.RayError:
        raise  # The driver knows whether to try again.
    except Exception as error:  # noqa: BLE001 (only here is a bug's traceback at hand)
        yield Failed.of(error)


def _identify(content: Iterator[bytes]) -> Iterator[Event]:
    digest = hashlib.sha256()
    for data in content:
        digest.update(data)
        yield Advanced(0)
    yield Identified(short_id(digest.hexdigest()))


def _fetch_and_work(
    job: AnalysisJob, content: Iterator[bytes], models: RemoteModels
) -> Iterator[Advanced | Analysed]:
    job.folder.mkdir(parents=True, exist_ok=True)
    with (copy := job.folder / f"source{job.source.suffix}").open("wb") as file:
        for data in content:
            file.write(data)
            yield Advanced(0)
    yield from analyse(job, copy, models)


def _sending_files(events: Iterator[Event], folder: Path) -> Iterator[Event | Piece]:
    for event in events:
        for name in event.files if isinstance(event, Analysed) else ():
            yield Piece(name, b"")  # So that an empty file arrives too.
            yield from (Piece(name, data) for data in pieces_of(folder / name))
        yield event
