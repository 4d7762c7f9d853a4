"""Take the syntax out of a query string."""

import re
from enum import Enum
from itertools import groupby
from typing import NamedTuple

_FIELD = r"(?P<field>(?:[\w.*@-]|\\.)+)\s*:"
_PHRASE = r'"(?P<phrase>(?:[^"\\]|\\.)*)"?'
_WORD = r'(?P<open>\()|(?P<close>\))|(?P<word>(?:[^\s()"~^|+\\]|\\.)+)'
_OPERATOR = r"(?P<operator>(?:AND|OR)(?![^\s(])|[&|+]+|[~^][\d.]*|[-!](?!\S))"


class Syntax(Enum):
    """Each one's value is the pattern of its tokens."""

    LUCENE = (
        rf"{_OPERATOR}|(?P<negation>NOT(?![^\s(])|[-!])|{_FIELD}|{_PHRASE}"
        rf"|(?P<limit>[\[{{][^\[\]{{}}]*[\]}}]|/(?:[^/\\]|\\.)*/|[<>]=?[^\s)]+)|{_WORD}"
    )
    SIMPLE = rf"{_OPERATOR}|(?P<negation>-)|{_PHRASE}|{_WORD}"
    KQL = (
        rf"(?i)(?P<operator>(?:and|or)(?![^\s(]))|(?P<negation>not(?![^\s(]))|{_FIELD}|{_PHRASE}"
        r'|(?P<limit>[\w.@-]+\s*[<>]=?\s*(?:"[^"]*"|[^\s)}]+))'
        r'|(?P<open>[({])|(?P<close>[)}])|(?P<word>(?:[^\s(){}"\\]|\\.)+)'
    )
    WILDCARD = r"(?P<word>(?:[^\s*\\]|\\.)+)"


class Part(NamedTuple):
    """`bare` is whether it follows its field without quotes or brackets, as in status:published."""

    text: str
    field: str | None = None
    bare: bool = False


_TOKENS = {syntax: re.compile(syntax.value) for syntax in Syntax}
_ESCAPE_OR_WILDCARD = re.compile(r"\\(.)|[*?]")
_LETTER = re.compile(r"[^\W\d]")


def parts_of(text: str, syntax: Syntax) -> list[Part]:
    """Its runs of words, less operators, ranges, patterns and all that is negated."""
    words: list[Part] = []
    groups: list[tuple[bool, str | None]] = [(False, None)]  # Per open bracket: negated? its field?
    negated, field = False, None
    for token in _TOKENS[syntax].finditer(text):
        kind, value = token.lastgroup, token[token.lastgroup or 0]
        if kind == "negation":
            negated = True
        elif kind == "field":
            negated, field = negated or value == "_exists_", value
        elif kind != "operator" or syntax is Syntax.KQL:
            left_out, of_field = negated or groups[-1][0], field or groups[-1][1]
            if kind == "open":
                groups.append((left_out, of_field))
            elif kind == "close" and len(groups) > 1:
                groups.pop()
            elif kind in ("word", "phrase") and not left_out:
                word = _ESCAPE_OR_WILDCARD.sub(lambda found: found[1] or "", value)
                if not of_field or _LETTER.search(word):  # Not year:2020.
                    words.append(Part(word, of_field, bool(field) and kind == "word"))
            if kind != "word" or syntax is not Syntax.KQL:  # KQL's values run to the next operator.
                negated, field = False, None
    runs = groupby(words, lambda word: (word.field, word.bare))
    return [Part(" ".join(word.text for word in run), *key) for key, run in runs]
