"""Split text into the terms by which words are found. The store keeps them, so a change here
needs a migration."""

import itertools
import re
import unicodedata
from collections.abc import Iterator

_MAX_CHARACTERS = 40
_APOSTROPHES = re.compile("['\u2019]")
_APOSTROPHES_AND_ACCENTS = re.compile("['\u2019\u0300-\u036f]")
_INSIDE_NAMES = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?=\d)|(?<=\d)(?=[^\W\d])")
# Thai, Lao, Burmese, Khmer, kana and Han are written without spaces.
_UNSPACED = re.compile("([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]+)")
_SKIPPED_BY_LANGUAGE = {
    "en": "a an and are at in is of on the to with",
    "de": "am auf das dem den der ein eine einem einen einer im ist mit und",
    "es": "con de del el en la las los un una y",
    "fr": "au des du et le les sur une",
    "it, pt": "com di e il o os um uma",
}
_SKIPPED = frozenset(" ".join(_SKIPPED_BY_LANGUAGE.values()).split())


def query_terms(text: str) -> list[str]:
    """In order. Case, accents, punctuation and a final "s" make no difference."""
    return [term for word in _words(text) for term in _terms(word)]


def line_terms(text: str) -> set[str]:
    """Also the parts of "BeachTrip2019" or "l'amour", and each character that may be a word."""
    spellings = {text, _INSIDE_NAMES.sub(" ", text), _APOSTROPHES.sub(" ", text)}
    characters = "".join(_UNSPACED.findall(unicodedata.normalize("NFKC", text)))
    return {*characters, *(term for spelling in spellings for term in query_terms(spelling))}


def _words(text: str) -> Iterator[str]:
    bare = _APOSTROPHES_AND_ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    spaced = _UNSPACED.sub(r" \1 ", unicodedata.normalize("NFC", bare))
    # Not \w, which would split Hindi at each vowel sign.
    for is_word, run in itertools.groupby(spaced, lambda c: unicodedata.category(c)[0] in "LMN"):
        if is_word:
            yield "".join(run)


def _terms(word: str) -> list[str]:
    if _UNSPACED.match(word):
        return [first + second for first, second in itertools.pairwise(word)] or [word]
    if word in _SKIPPED:
        return []
    return [(word.removesuffix("s") if len(word) > 3 else word)[:_MAX_CHARACTERS]]
