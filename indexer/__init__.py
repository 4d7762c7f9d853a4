"""Index videos into a store, and prune it."""

import importlib
from typing import TYPE_CHECKING, Any

from gtpsearch.indexer.report import IndexProgress, IndexReport, PruneReport, Skipped

if TYPE_CHECKING:
    from gtpsearch.indexer.pruning import prune
    from gtpsearch.indexer.run import index

__all__ = ["IndexProgress", "IndexReport", "PruneReport", "Skipped", "index", "prune"]

_LOADED_ON_USE = {"index": "run", "prune": "pruning"}


def __getattr__(name: str) -> Any:
    """A query reads the store through this package, and should not wait for the rest of it."""
    if name not in _LOADED_ON_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_LOADED_ON_USE[name]}"), name)
