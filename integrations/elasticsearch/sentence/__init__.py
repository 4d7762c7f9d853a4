"""Read what a search request is looking for."""

from collections.abc import Mapping
from typing import Any

from gtpsearch.gtp.text import MAX_SENTENCE_CHARACTERS
from gtpsearch.integrations.elasticsearch.sentence.field_names import Holds
from gtpsearch.integrations.elasticsearch.sentence.language import Role
from gtpsearch.integrations.elasticsearch.sentence.reader import Reader


def sentence_of(request: Mapping[str, Any]) -> str | None:
    """`request` is a search's body, with any `q` of its URL added. None if it has no words."""
    if request.get("q") is not None:  # The server then ignores the body's query too.
        query = {"query": str(request["q"]), "default_field": request.get("df")}
        request = {**request, "query": {"query_string": query}}
    found = Reader(request)
    scoring = {Role.SCORES, Role.REQUIRES}
    for roles, holds in (  # The first of these that has words gives the whole sentence.
        (scoring, {Holds.PROSE}),
        ({Role.SCORES} if found.by_vector else scoring, {Holds.OTHER}),
        ({Role.RERANKS}, {Holds.PROSE, Holds.OTHER}),
        (set() if found.ranked else {Role.FILTERS}, {Holds.PROSE}),
    ):
        texts = [text.text for text in found.texts if text.role in roles and text.holds in holds]
        if sentence := _joined(texts):
            return sentence
    return None


def tidied(text: str) -> str:
    """Made into a sentence that the backbone takes, or else empty."""
    text = text[:MAX_SENTENCE_CHARACTERS].encode(errors="replace").decode()
    return " ".join(text.replace("\0", " ").split())


def _joined(texts: list[str]) -> str:
    """In their order, less those that a longer one holds: one text often goes to several fields."""
    texts = [tidied(text) for text in texts if text.strip("*")]
    kept, seen = set(), " "
    for text in sorted(texts, key=len, reverse=True):
        if text and len(seen) < MAX_SENTENCE_CHARACTERS and f" {text.lower()} " not in seen:
            kept.add(text)
            seen += f"{text.lower()} "
    return tidied(" ".join(text for text in dict.fromkeys(texts) if text in kept))
