"""Search a store with a sentence, and summarise its videos."""

from gtpsearch.query.result import Clip, Result
from gtpsearch.query.searcher import Searcher
from gtpsearch.query.summary import Chapter, Concept, Summary

__all__ = ["Chapter", "Clip", "Concept", "Result", "Searcher", "Summary"]
