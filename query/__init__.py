"""Search a store, and summarise its videos."""

from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.store.filters import Filters
from gtpsearch.query.result import Clip, Explanation, Result
from gtpsearch.query.searcher import Searcher
from gtpsearch.query.summary import Chapter, Concept, Summary

__all__ = [
    "Chapter",
    "Clip",
    "Concept",
    "Explanation",
    "Filters",
    "Line",
    "Result",
    "Searcher",
    "Summary",
]
