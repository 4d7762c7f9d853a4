"""Index videos into a store."""

from gtpsearch.indexer.report import IndexProgress, IndexReport, Skipped
from gtpsearch.indexer.run import index

__all__ = ["IndexProgress", "IndexReport", "Skipped", "index"]
