"""The sentences that `query` was asked. All are checked before a model loads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.text import clean_sentence, read_json_lines, text_field
from gtpsearch.indexer.batches import in_batches
from gtpsearch.indexer.sources.locations import Named, relative_to
from gtpsearch.indexer.store.reader import Store

if TYPE_CHECKING:
    from gtpsearch.query import Result, Searcher

MAX_QUERIES = 100_000
_QUESTIONS_AT_ONCE = 16


@dataclass(frozen=True)
class Question:
    query: str | None
    video: "Named | None"


def read_questions(
    text: str | None, batch: Path | None, video: str | None, place: str | None, *, needs_text: bool
) -> list[Question]:
    """In a batch, a line's video is relative to the file, and `video` is for lines without."""
    if (text is None) == (batch is None) and (text is not None or needs_text):
        raise InputError(
            'Give either a sentence, as in `gtpsearch query "a dog"`, or --batch FILE, or an '
            "example with --image or --like. Filters alone, such as --since 2019, list videos."
        )
    if text is not None:
        clean_sentence(text)
    with Store(place) as store:
        if video is not None:
            store.find_video(video)
        if batch is None:
            return [Question(text, video)]

        def parse(fields: dict[str, Any]) -> Question:
            query = text_field(fields, "query")
            clean_sentence(query)
            if fields.get("video") in (None, ""):
                return Question(query, video)
            path = relative_to(batch, text_field(fields, "video"))
            store.find_video(path)
            return Question(query, path)

        return read_json_lines(batch, parse, MAX_QUERIES, ("query", "video"))


def answers(
    searcher: "Searcher", questions: Sequence[Question], **shared: Any
) -> Iterator[tuple[Question, list["Result"]]]:
    """A few go through the models together, so that a long batch still prints as it goes."""
    for some in in_batches(questions, _QUESTIONS_AT_ONCE):
        yield from zip(some, searcher.search_many(map(vars, some), **shared), strict=True)
