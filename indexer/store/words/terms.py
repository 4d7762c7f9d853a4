"""Split text into words, and into the terms by which they are found.

The index is made of these, so a change here or in `folding` needs a migration that rebuilds it.
"""

import functools
import itertools
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import regex

from gtpsearch.indexer.store.words.folding import form_of, simplified, stem_of, without_particles

_SMALL_BY_LANGUAGE = {
    "en": "a an and are at in is of on the to with",
    "de": "am auf das dem den der ein eine einem einen einer im ist mit und",
    "es": "con de del el en la las los un una y",
    "fr": "au des du et le les sur une",
    "it, pt": "com di e il o os um uma",
}
SMALL_WORDS = frozenset(" ".join(_SMALL_BY_LANGUAGE.values()).split())

# With Hebrew's marks of abbreviation, and the non-joiner between the parts of a Persian word.
_APOSTROPHES = regex.compile(
    r"[\u2018\u2019\u02b9-\u02bf\u00b4`\u05f3\u05f4]"
    r'|(?<=\p{Hebrew})"(?=\p{Hebrew})|(?<=\p{Arabic}\p{M}*)\u200c'
)
_INVISIBLE = regex.compile(r"(?V1)[\p{Default_Ignorable_Code_Point}--\u200b]")

_BY_CHARACTER = r"\p{Han}\p{Hiragana}"
_BY_DICTIONARY = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Katakana}\u30fc"
JOINED_SCRIPTS = rf"{_BY_CHARACTER}{_BY_DICTIONARY}\p{{Hangul}}"
"""For a character class: those whose words may touch a word of another script, or a quote."""
_LETTER = rf"[[\p{{L}}\p{{N}}--[{JOINED_SCRIPTS}]]\d]"
_RUNS = regex.compile(
    rf"(?V1)(?P<word>{_LETTER}(?:'?{_LETTER}|\p{{M}})*|\p{{Hangul}}+)"
    rf"|(?P<characters>[[{_BY_CHARACTER}]&&[\p{{L}}\p{{N}}]]+)"
    rf"|(?P<unspaced>[[{_BY_DICTIONARY}]&&[\p{{L}}\p{{M}}]]+)"
)
_INSIDE_NAMES = regex.compile(
    r"(?V1)(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})|(?<=\p{L})(?=\d)|(?<=\d)(?=\p{L})"
    r"|'(?![tT]$)"  # "won't" does not hold "won".
)
_LONGEST_REMEMBERED = 30


class Reading(NamedTuple):
    """A text's `words` in order and folded, and again as `parts`: "l'amour" and "Trip2019" split.

    Its `terms` are the stems of all but the small words, in order. In Chinese and Japanese they
    are pairs of characters. The text is found by any of its `keys`.
    """

    words: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()
    terms: tuple[str, ...] = ()
    keys: frozenset[str] = frozenset()


def read(text: str) -> Reading:
    return joined(
        [(_remembered if len(one) <= _LONGEST_REMEMBERED else _read)(one) for one in text.split()]
    )


def joined(readings: Iterable[Reading]) -> Reading:
    words: list[str] = []
    parts: list[str] = []
    terms: list[str] = []
    keys: set[str] = set()
    for reading in readings:
        words += reading.words
        parts += reading.parts
        terms += reading.terms
        keys |= reading.keys
    return Reading(tuple(words), tuple(parts), tuple(terms), frozenset(keys))


def keys_of(forms: Iterable[str]) -> set[str]:
    """Every text that has these among its words or parts has these keys."""
    return {stem_of(form) for form in forms if form not in SMALL_WORDS}


def _read(text: str) -> Reading:
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", _APOSTROPHES.sub("'", text)))
    # NFKC splits the vowel "am" of Thai and Lao, which the dictionaries have whole.
    text = text.replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3")
    return joined(_readings(text))


_remembered = functools.lru_cache(2**16)(_read)


def _readings(text: str) -> Iterator[Reading]:
    for run in _RUNS.finditer(text):
        if run.lastgroup == "word":
            yield _word(run[0])
        elif run.lastgroup == "characters":
            characters = tuple(map(simplified, run[0]))
            pairs = tuple(map("".join, itertools.pairwise(characters))) or characters
            yield Reading(characters, characters, pairs, frozenset(characters + pairs))
        else:
            from icu4py.breakers import WordBreaker  # It loads all of ICU.

            yield from map(_word, WordBreaker(run[0], ""))


def _word(word: str) -> Reading:
    if not (form := form_of(word)):
        return Reading()
    pieces = _INSIDE_NAMES.split(word)
    parts = tuple(filter(None, map(form_of, pieces))) if len(pieces) > 1 else (form,)
    keys = keys_of({form, *parts}).union(without_particles(form))
    # Its accent keeps "thé" from being small.
    owner = word.casefold().removesuffix("'s")
    terms = () if owner in SMALL_WORDS else (stem_of(form_of(owner) or form),)
    return Reading((form,), parts, terms, frozenset(keys.union(terms)))
