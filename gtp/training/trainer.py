"""The training loop. Each step is seeded by its number, so resuming changes nothing."""

import hashlib
import logging
import math
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.files import replacing
from gtpsearch.gtp.head.file import HeadShape
from gtpsearch.gtp.head.network.head import Head
from gtpsearch.gtp.head.torch_head import save_head
from gtpsearch.gtp.training.examples import Moment, Scene
from gtpsearch.gtp.training.loss import loss
from gtpsearch.gtp.training.sampler import Sampler
from gtpsearch.gtp.training.start import Fold, fitted, held_out_folds

_BATCH = 32
_LEARNING_RATE = 3e-3
_FINE_TUNING_RATE = 5e-4
_WEIGHT_DECAY = 0.1
_STEPS_PER_CHECKPOINT = 25

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Step:
    """The `loss` of the step that has just been `done`, and the head after it.

    An epoch draws as many examples as there are labelled ones.
    """

    done: int
    epochs: float
    loss: float
    head: Head


def train(
    scenes: Sequence[Scene],
    moments: Sequence[Moment],
    out: Path,
    *,
    start: Head | None,
    steps: int,
    seed: int,
    device: torch.device | str = "cpu",
    on_step: Callable[[Step], None] = lambda _: None,
    network: Callable[[], Head] = lambda: Head(HeadShape()),
) -> Head:
    """Train `start`, or a new `network`, into `out`. Until then a checkpoint lies beside."""
    sampler = Sampler(scenes, moments)
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        head = start or fitted(network(), scenes, moments)
        matching = head.cues.matching
        folds = [] if start else held_out_folds(head, scenes, moments)
        folds = folds or [Fold(sampler, matching)]
        rate = _FINE_TUNING_RATE if start else _LEARNING_RATE
        run = _name_of_run(head, scenes, moments, steps, seed)
        for module in (head, *(fold.matching for fold in folds)):
            module.to(device)
        optimizer = _optimizer(head)
        head.train()
        for step in range(_resume(checkpoint, run, head, optimizer), steps):
            random = np.random.default_rng([seed, step])
            torch.manual_seed(int(random.integers(2**63)))
            for group in optimizer.param_groups:
                group["lr"] = group["pace"] * rate * (1 + math.cos(math.pi * step / steps)) / 2
            fold = folds[step % len(folds)]
            head.cues.matching = fold.matching
            optimizer.zero_grad()
            total = loss(head, fold.sampler.batch(_BATCH, random))
            total.backward()
            head.cues.matching = matching
            for group in optimizer.param_groups:
                torch.nn.utils.clip_grad_norm_(group["params"], 1.0)
            optimizer.step()
            if (step + 1) % _STEPS_PER_CHECKPOINT == 0:
                state = {"head": head.state_dict(), "optimizer": optimizer.state_dict()}
                with replacing(checkpoint) as partial, partial.open("wb") as file:
                    torch.save({"run": run, "done": step + 1, **state}, file)
            epochs = (step + 1) * _BATCH / (len(scenes) + len(moments))
            on_step(Step(step + 1, epochs, total.item(), head))
    save_head(head.eval(), out)
    checkpoint.unlink(missing_ok=True)
    return head


def _optimizer(head: Head) -> torch.optim.Optimizer:
    """`pace` scales a group's learning rate."""
    lookahead, pointer = list(head.lookahead.parameters()), list(head.pointer.parameters())
    apart = set(lookahead + pointer)
    groups = [
        {"params": [p for p in head.parameters() if p not in apart], "pace": 1.0},
        {"params": pointer, "pace": 0.5},
        {"params": lookahead, "pace": 2.0, "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, weight_decay=_WEIGHT_DECAY)


def _name_of_run(
    head: Head, scenes: Sequence[Scene], moments: Sequence[Moment], steps: int, seed: int
) -> str:
    digest = hashlib.sha256(f"{steps} {seed}".encode())
    arrays = [parameter.detach().numpy() for parameter in head.parameters()]
    for scene in scenes:
        arrays += [scene.features, *(sentence.vector for sentence in scene.sentences)]
    for moment in moments:
        arrays += [moment.features, moment.right, moment.sentence.vector]
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()


def _resume(checkpoint: Path, run: str, head: Head, optimizer: torch.optim.Optimizer) -> int:
    """Returns the number of steps already done."""
    if not checkpoint.exists():
        return 0
    advice = "Delete it, or choose another --out."
    try:
        state = torch.load(checkpoint, "cpu", weights_only=True)
    except (RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise InputError(f"{checkpoint} is damaged. {advice}") from error
    if state["run"] != run:
        raise InputError(f"{checkpoint} is from a run with other labels or options. {advice}")
    head.load_state_dict(state["head"])
    optimizer.load_state_dict(state["optimizer"])
    _log.info("Resuming after step %d.", state["done"])
    return int(state["done"])
