"""Read what a search request is looking for."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from gtpsearch.gtp.text import MAX_SENTENCE_CHARACTERS

_BY_FIELD = {"match", "match_phrase", "match_phrase_prefix", "match_bool_prefix", "neural"}
_PLAIN = {"multi_match", "combined_fields", "semantic"}
_WITH_SYNTAX = {"query_string", "simple_query_string"}
# The keys that lead to what a hit should match. `must_not` and `negative` are not among them.
_LEADS_ON = {
    "query", "bool", "must", "should", "filter", "dis_max", "queries", "hybrid", "nested",
    "function_score", "script_score", "boosting", "positive", "has_child",
    "has_parent", "pinned", "organic", "retriever", "retrievers", "standard", "rrf", "linear",
    "text_similarity_reranker", "knn", "query_vector_builder", "text_embedding",
}  # fmt: skip

_TOKEN = re.compile(
    r"""(?P<negation>NOT\b|[-!])
      | (?P<noise>(?:AND|OR)\b|[&|+]+|[~^][\d.]*)
      | (?P<field>(?:[\w.*@-]|\\.)+:)
      | (?P<limit>[\[{][^\]}]*[\]}]|/(?:[^/\\]|\\.)*/|[<>]=?[^\s)]+)
      | (?P<open>\() | (?P<close>\))
      | "(?P<phrase>(?:[^"\\]|\\.)*)"?
      | (?P<word>(?:[^\s()"~^|+\\]|\\.)+)""",
    re.VERBOSE,
)


def sentence_of(request: Mapping[str, Any]) -> str | None:
    """`request` is a search's body, with any `q` of its URL added. None if it has no words."""
    if request.get("q") is not None:  # The server then ignores the body's query too.
        found = _without_syntax(str(request["q"]), fields=True)
    else:
        found = list(_texts(request, False))
    # A filter usually limits by status or language, so it counts only if nothing else has words.
    texts = [text for text, in_filter in found if text.strip() and not in_filter]
    texts = texts or [text for text, _ in found if text.strip()]
    sentence = ""
    for text in sorted(texts, key=len, reverse=True):  # One text often goes to several fields.
        if f" {text.lower()} " not in f"{sentence.lower()} ":
            sentence = f"{sentence} {text}"[:MAX_SENTENCE_CHARACTERS]
    return sentence.strip().encode(errors="replace").decode() or None


def _texts(node: object, in_filter: bool) -> Iterator[tuple[str, bool]]:
    if isinstance(node, list | tuple):
        for item in node:
            yield from _texts(item, in_filter)
    elif isinstance(node, Mapping):
        for key, value in node.items():
            if key == "constant_score" and isinstance(value, Mapping):  # Its filter is its query.
                yield from _texts(value.get("filter"), in_filter)
            elif key in _LEADS_ON:
                yield from _texts(value, in_filter or key == "filter")
            else:
                yield from ((text, in_filter or limits) for text, limits in _leaf(key, value))
    elif callable(to_dict := getattr(node, "to_dict", None)):  # The clients' query builders.
        yield from _texts(to_dict(), in_filter)


def _leaf(key: str, value: object) -> list[tuple[str, bool]]:
    if key in _BY_FIELD and isinstance(value, Mapping):
        value = next(iter(value.values()), None)
    elif key not in {*_PLAIN, *_WITH_SYNTAX, "model_text"}:
        return []
    if isinstance(value, Mapping):
        value = value.get("query", value.get("query_text"))
    if not isinstance(value, str):
        return []
    if key in _WITH_SYNTAX:
        return _without_syntax(value, fields=key == "query_string")
    return [(value, False)]


def _without_syntax(text: str, *, fields: bool) -> list[tuple[str, bool]]:
    """The words of a query string, less operators, field names, ranges and all that is negated.

    One word after a field, as in status:published, is taken for a filter and given apart. Without
    `fields` it is a simple query string, where only "-" negates and colons are text.
    """
    words: dict[bool, list[str]] = {False: [], True: []}
    groups = [(False, False)]  # For each open bracket: is it left out, and is it a field's?
    leave_out = fielded = False
    for token in _TOKEN.finditer(text[:MAX_SENTENCE_CHARACTERS]):
        kind, value = token.lastgroup, token[token.lastgroup or 0]
        if not fields and (kind in ("field", "limit") or value == "NOT"):
            kind = "word"
        if kind == "negation":
            spaced = text[token.end() : token.end() + 1].isspace()
            leave_out |= value == "NOT" or (not spaced and (fields or value == "-"))
        elif kind == "field":
            leave_out, fielded = leave_out or value == "_exists_:", True
        elif kind != "noise":
            left_out, in_field = leave_out or groups[-1][0], fielded or groups[-1][1]
            if kind == "open":
                groups.append((left_out, in_field))
            elif kind == "close":
                groups = groups[:-1] or groups
            elif kind != "limit" and not left_out:
                word = re.sub(r"\\(.)|[*?]", r"\1", value)
                if not in_field or re.search(r"[^\W\d]", word):  # Not year:2020.
                    words[fielded and kind == "word"] += word.split()
            leave_out = fielded = False
    return [(" ".join(some), is_filter) for is_filter, some in words.items()]
