"""Run models on torch: at full precision, and within a GPU's memory."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeVar

import torch

from gtpsearch.gtp.runtimes.settings import SharedSetting

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def full_precision(device: torch.device) -> AbstractContextManager[object]:
    """cuDNN would run the GRUs with 10-bit fractions, and close picks would differ from a CPU's."""
    return _without_tf32 if device.type == "cuda" else nullcontext()


@contextmanager
def _tf32_off() -> Iterator[None]:
    """From torch 2.9, the older switch raises once a host program has used the newer one."""
    cudnn: Any = torch.backends.cudnn
    if not hasattr(cudnn, "fp32_precision"):
        with cudnn.flags(enabled=True, allow_tf32=False):
            yield
        return
    before, cudnn.rnn.fp32_precision = cudnn.rnn.fp32_precision, "ieee"
    try:
        yield
    finally:
        cudnn.rnn.fp32_precision = "none"  # So that a value that was inherited still is.
        if cudnn.rnn.fp32_precision != before:
            cudnn.rnn.fp32_precision = before


_without_tf32 = SharedSetting(_tf32_off)


def in_batches(
    run: Callable[[Sequence[Item]], Sequence[Answer]], items: Sequence[Item]
) -> list[Answer]:
    """All at once. A batch that runs out of memory is halved, and so are all after it."""
    answers: list[Answer] = []
    most = len(items)
    while batch := items[len(answers) : len(answers) + most]:
        try:
            answers += run(batch)
        except torch.OutOfMemoryError:
            if len(batch) == 1:
                raise
            most = len(batch) // 2
    return answers
