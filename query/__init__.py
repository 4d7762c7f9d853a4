"""Search a store with a sentence."""

from gtpsearch.query.result import Clip, Result
from gtpsearch.query.searcher import Searcher

__all__ = ["Clip", "Result", "Searcher"]
