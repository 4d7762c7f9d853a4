"""Put models on each node of a Ray cluster, and lend the nodes to jobs. A laptop is one node."""

import math
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from gtpsearch.gtp.errors import GtpSearchError
from gtpsearch.gtp.runtimes.devices import CPU, gpu_count, usable_gpus
from gtpsearch.indexer.jobs.messages import Setup
from gtpsearch.indexer.jobs.pool import local_slots
from gtpsearch.indexer.jobs.workers import (
    GPU_REQUESTS,
    BackboneActor,
    HeadActor,
    RemoteModels,
    SpeechActor,
)

_LOCAL_BATCHES, _CLUSTER_BATCHES = 4, 16  # At once, on one node's cores.
_GPU_BATCHES_IN_FLIGHT = 8
_SPEECH_GPU_SHARE = 0.25
_SECONDS_BETWEEN_LOOKS = 5
_SECONDS_SHUNNED = 60  # Ray takes a while to notice that a node is dead.
_PING_SECONDS = 60
_GPU_CHECK_SECONDS = 300


@dataclass(eq=False)
class Node:
    """One without `backbones` only decodes, for another's GPUs."""

    id: str
    slots: int
    head: Any
    backbones: list[Any] = field(default_factory=list)
    batches_in_flight: int = _GPU_BATCHES_IN_FLIGHT
    speech: Any = None
    busy: int = 0

    @property
    def actors(self) -> list[Any]:
        """Without `speech`, whose queue can be minutes long."""
        return [self.head, *self.backbones]

    def answers(self) -> bool:
        try:
            ray.get([actor.__ray_ready__.remote() for actor in self.actors], timeout=_PING_SECONDS)
        except ray.exceptions.RayError:
            return False
        return True


@dataclass(frozen=True)
class Lease:
    node: Node
    lender: Node
    models: RemoteModels


def pinned_to(node_id: str) -> dict[str, Any]:
    """No CPUs are reserved: a job waits for its actors, so reserving could deadlock."""
    strategy = NodeAffinitySchedulingStrategy(node_id, soft=False)
    return {"num_cpus": 0, "scheduling_strategy": strategy}


def _all_gpus_are_usable() -> bool:
    """All, since Ray chooses which one an actor gets."""
    return 0 < len(usable_gpus()) == gpu_count()


class Nodes:
    def __init__(self, setup: Setup, on_resize: Callable[[int], None]) -> None:
        self._setup, self._on_resize = setup, on_resize
        alive = (node for node in ray.nodes() if node["Alive"])
        self._on_gpus = setup.device != CPU and any(
            self._gpus(node["NodeID"], node["Resources"]) for node in alive
        )
        if setup.device == "cuda" and not self._on_gpus:
            raise GtpSearchError("The device is cuda, but Ray has no GPU that torch can use.")
        self._nodes: dict[str, Node] = {}
        self._lost: dict[str, float] = {}
        self._next_look = 0.0
        self._changed = threading.Condition()

    @contextmanager
    def lease(self) -> Iterator[Lease]:
        """The dispatcher keeps to the slots, except for urgent jobs."""
        with self._changed:
            while not (free := [n for n in self._current() if n.busy < 2 * n.slots]):
                self._changed.wait(_SECONDS_BETWEEN_LOOKS)
            node = min(free, key=lambda n: n.busy / n.slots)
            node.busy += 1
            lenders = [n for n in self._nodes.values() if n.backbones]
            lender = node if node.backbones else random.choice(lenders)
        in_flight, turn = lender.batches_in_flight, random.randrange(len(lender.backbones))
        models = RemoteModels(lender.backbones, node.head, lender.speech, in_flight, turn)
        try:
            yield Lease(node, lender, models)
        finally:
            with self._changed:
                node.busy -= 1
                self._changed.notify()

    def is_gone(self, node: Node) -> bool:
        with self._changed:
            return node not in self._current()

    def drop_if_lost(self, lease: Lease) -> bool:
        lost = [node for node in {lease.node, lease.lender} if not node.answers()]
        with self._changed:
            for node in lost:
                if self._nodes.get(node.id) is node:
                    del self._nodes[node.id]
                    self._lost[node.id], self._next_look = time.monotonic(), 0
                    for actor in filter(None, (*node.actors, node.speech)):
                        ray.kill(actor)
        return bool(lost)

    def _current(self) -> list[Node]:
        """Nodes that join are put to work, and so is one whose actors died, after a while."""
        if (now := time.monotonic()) >= self._next_look:
            self._next_look = now + _SECONDS_BETWEEN_LOOKS
            alive = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
            self._nodes = {key: node for key, node in self._nodes.items() if key in alive}
            for key in sorted(alive, key=lambda key: self._lost.get(key, -math.inf)):
                shunned = now < self._lost.get(key, -math.inf) + _SECONDS_SHUNNED
                needed = not any(node.backbones for node in self._nodes.values())
                if key not in self._nodes and alive[key].get("CPU") and (needed or not shunned):
                    self._nodes[key] = self._start(key, alive[key])
            self._on_resize(sum(node.slots for node in self._nodes.values()))
        if not any(node.backbones for node in self._nodes.values()):
            raise GtpSearchError(f"Ray has no node with a {'GPU' if self._on_gpus else 'CPU'}.")
        return list(self._nodes.values())

    def _gpus(self, node_id: str, resources: dict[str, float]) -> int:
        """Ray also counts Apple's and Intel's GPUs, and cards that torch has no kernels for."""
        if not (count := int(resources.get("GPU", 0))) or self._setup.ray_address is None:
            return count
        check: Any = ray.remote(**pinned_to(node_id), max_calls=1)(_all_gpus_are_usable)
        try:
            return count if ray.get(check.remote(), timeout=_GPU_CHECK_SECONDS) else 0
        except ray.exceptions.RayError:
            return 0

    def _start(self, node_id: str, resources: dict[str, float]) -> Node:
        setup, cores = self._setup, max(1, int(resources["CPU"]))
        backbone: Any = ray.remote(**pinned_to(node_id))(BackboneActor)
        head: Any = ray.remote(**pinned_to(node_id))(HeadActor)
        is_local = setup.ray_address is None
        slots = local_slots() if is_local and not self._on_gpus else cores + 1
        node = Node(node_id, slots, head.remote(setup))
        if self._on_gpus:
            share = 1 - _SPEECH_GPU_SHARE * (setup.speech_model is not None)
            on_gpu = backbone.options(num_gpus=share, max_concurrency=2 * GPU_REQUESTS)
            gpus = self._gpus(node_id, resources)
            node.backbones = [on_gpu.remote(setup, "cuda", cores // gpus or 1) for _ in range(gpus)]
        else:
            # One queue for all cores, so that none idles while another has batches waiting.
            count = min(cores, _LOCAL_BATCHES if is_local else _CLUSTER_BATCHES)
            shared = backbone.options(max_concurrency=count)
            node.backbones = [shared.remote(setup, "cpu", cores // count)]
            node.batches_in_flight = count + 1
        if setup.speech_model is not None and node.backbones:
            share, device = (_SPEECH_GPU_SHARE, "cuda") if self._on_gpus else (0, "cpu")
            speech: Any = ray.remote(**pinned_to(node_id), num_gpus=share, max_restarts=-1)(
                SpeechActor
            )
            node.speech = speech.remote(setup, device, cores)
        return node
