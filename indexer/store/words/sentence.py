"""What a sentence asks of a video's words, and how well some lines answer it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import regex

from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.store.words.terms import JOINED_SCRIPTS, Reading, joined, read

MAX_TERMS = 32
SHARE_NEEDED = 0.75  # People misremember, and Whisper mishears.

# Languages differ on which mark opens, and keyboards mix them. So any mark of a family closes any.
_DOUBLE = '"\u201c-\u201f\uff02\u301d-\u301f'
_ANGLES = "\u00ab\u00bb\u2039\u203a"
_NOT_IN_A_WORD = rf"(?<![\p{{L}}\p{{N}}--[{JOINED_SCRIPTS}]])"  # As in 12" or a Hebrew acronym.
_QUOTED = regex.compile(
    rf"(?V1)(?|{_NOT_IN_A_WORD}[{_DOUBLE}]([^{_DOUBLE}]*)[{_DOUBLE}]"
    rf"|[{_ANGLES}]([^{_ANGLES}]*)[{_ANGLES}]"
    r"|[\u300c\u300e\uff62]([^\u300c-\u300f\uff62\uff63]*)[\u300d\u300f\uff63]"
    # Single marks are also apostrophes, as in rock 'n' roll.
    rf"|{_NOT_IN_A_WORD}[\u2018\u201a](?![nN]\u2019)([^\u2018\u201a]+?)[\u2018\u2019](?!\w))"
)


@dataclass(frozen=True)
class LineMatch:
    """`line` has `found` of the sentence's `wanted` terms. As a `phrase`, it has them in a row."""

    line: Line
    found: int
    wanted: int
    phrase: bool


@dataclass(frozen=True)
class Sentence:
    """A match has all the `quotes`, each word for word. With none, it has most of the `terms`.

    `words` and `terms` are those outside quotes. Each quoted word counts as one more term. `text`
    is what a match must have, as it was typed.
    """

    text: str
    quotes: tuple[tuple[str, ...], ...]
    words: tuple[str, ...]
    terms: tuple[str, ...]

    @classmethod
    def of(cls, text: str) -> "Sentence":
        pieces = _QUOTED.split(text)
        quotes = dict.fromkeys(words for piece in pieces[1::2] if (words := read(piece).words))
        rest = read(" ".join(pieces[::2]))
        required = " ".join(pieces[1::2]) if quotes else text
        return cls(required, tuple(quotes), rest.words, rest.terms[:MAX_TERMS])

    @cached_property
    def wanted(self) -> int:
        return self.quoted + len(set(self.terms))

    @cached_property
    def quoted(self) -> int:
        return sum(map(len, self.quotes))

    @cached_property
    def needed(self) -> int:
        return self.quoted or math.ceil(SHARE_NEEDED * self.wanted)

    def match(self, lines: Sequence[Line], readings: Sequence[Reading]) -> LineMatch | None:
        """For neighbouring lines, taken as one."""
        whole = readings[0] if len(lines) == 1 else joined(readings)
        found = self.quoted + len(whole.keys.intersection(self.terms))
        # Tags and folders are beside each other by chance, so a quote does not run on through them.
        texts = readings if lines[0].start is None else [whole]
        if found < self.needed or not all(_is_said(quote, texts) for quote in self.quotes):
            return None
        if self.quotes:
            phrase = self.quoted > 1
        else:
            phrase = len(self.terms) > 1 and _holds(whole.terms, self.terms)
        text = " ".join(line.text for line in lines)
        line = Line(lines[0].kind, text, lines[0].start, lines[-1].end)
        return LineMatch(line, found, self.wanted, phrase)


def _is_said(quote: Sequence[str], texts: Sequence[Reading]) -> bool:
    return any(_holds(text.words, quote) or _holds(text.parts, quote) for text in texts)


def _holds(words: Sequence[str], some: Sequence[str]) -> bool:
    return f" {' '.join(some)} " in f" {' '.join(words)} "
