"""Index videos into a store, and prune it."""

from gtpsearch.indexer.pruning import prune
from gtpsearch.indexer.report import IndexProgress, IndexReport, PruneReport, Skipped
from gtpsearch.indexer.run import index

__all__ = ["IndexProgress", "IndexReport", "PruneReport", "Skipped", "index", "prune"]
