"""Search a store, look through it, collect and export moments, and summarise videos."""

from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.store.filters import Filters
from gtpsearch.query.catalogue import IndexedVideo
from gtpsearch.query.cut import Cut
from gtpsearch.query.plain import to_json
from gtpsearch.query.result import Clip, Explanation, Result
from gtpsearch.query.searcher import Searcher
from gtpsearch.query.summary import Chapter, Concept, Summary

__all__ = [
    "Chapter",
    "Clip",
    "Concept",
    "Cut",
    "Explanation",
    "Filters",
    "IndexedVideo",
    "Line",
    "Result",
    "Searcher",
    "Summary",
    "to_json",
]
