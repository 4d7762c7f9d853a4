"""Where vectors meet their nearest centres: on a GPU, if faiss-gpu is installed.

That is most of the work of building the index. Searching stays on the CPU: FAISS has no fast scan
for a GPU, and there it returns at most 2,048 clips, which one long video can fill.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import faiss

from gtpsearch.gtp.runtimes.devices import CPU, gpu_number, resolve_device

FlatIndex = Callable[[int], Any]
"""It makes an empty, exact index of so many dimensions."""

_faiss: Any = faiss  # The stubs of faiss-cpu lack these functions.


def flat_index_on(device: str) -> FlatIndex:
    if device != CPU and hasattr(faiss, "StandardGpuResources") and faiss.get_num_gpus():
        # A card that is too old for torch is likely to be so for FAISS, which would abort.
        device = resolve_device(device) if device == "auto" else device
        if device.startswith("cuda"):
            return partial(_on_gpu, gpu_number(device) or 0)
    return faiss.IndexFlatL2


def _on_gpu(number: int, dimensions: int) -> Any:
    config = _faiss.GpuIndexFlatConfig()
    config.device = number
    return _faiss.GpuIndexFlatL2(_faiss.StandardGpuResources(), dimensions, config)
