"""Cluster and search on a GPU, where faiss-gpu is installed. The files are the same either way."""

import logging
from typing import Any
from weakref import WeakKeyDictionary

import faiss
import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.runtimes.devices import CPU, gpu_number, resolve_device

_MOST_NEAREST = 2048  # FAISS's limit on a GPU.

_log = logging.getLogger(__name__)
_faiss: Any = faiss  # The stubs of faiss-cpu lack these functions.


class Gpu:
    def __init__(self, number: int) -> None:
        self._number, self._resources = number, _faiss.StandardGpuResources()
        self._copies: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
        self._assigner: Any = None

    def lend_to_clustering(self, index: Any) -> None:
        config = _faiss.GpuIndexFlatConfig()
        config.device = self._number
        # Kept here, since FAISS does not own it.
        self._assigner = _faiss.GpuIndexFlatIP(self._resources, index.d, config)
        index.clustering_index = self._assigner

    def scan(
        self, index: Any, vector: NDArray[np.float32], clusters: int
    ) -> tuple[NDArray[np.float32], NDArray[np.int64]] | None:
        """The nearest clips of those clusters, or None if the GPU has no room for the index."""
        if index not in self._copies:
            try:
                self._copies[index] = _faiss.index_cpu_to_gpu(self._resources, self._number, index)
            except RuntimeError as error:
                _log.warning("Part of the vector index stays on the CPU: %s", error)
                self._copies[index] = None
        if (copy := self._copies[index]) is None:
            return None
        copy.nprobe = clusters
        (cosines,), (labels,) = copy.search(vector[None], _MOST_NEAREST)
        return cosines[labels >= 0], labels[labels >= 0]


def find_gpu(device: str) -> Gpu | None:
    if device == CPU or not hasattr(faiss, "StandardGpuResources") or not faiss.get_num_gpus():
        return None
    # A card that is too old for torch is likely to be so for FAISS, which would abort.
    device = resolve_device(device) if device == "auto" else device
    return Gpu(gpu_number(device) or 0) if device.startswith("cuda") else None
