"""The text to fit on: the bank's, short searches from captions, and searches for nothing."""

import itertools
import random
import string
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.fitting.material import Captioned
from gtpsearch.gtp.backbone.adapter import Adapter
from gtpsearch.gtp.backbone.embedding import Embedding
from gtpsearch.gtp.backbone.fit import Probe
from gtpsearch.gtp.backbone.languages import as_english
from gtpsearch.gtp.backbone.sentence_cache import embed_cached
from gtpsearch.gtp.runtimes.on_numpy import Floats
from gtpsearch.query.evaluation.words import NAMING_CAPTIONS

_TEXT = Path(__file__).with_name("text")
_SMALL = (
    "a about an and another are around as at be being by each for from has have he her him his "
    "how in into is it its of off on one onto or other out over s she some something that the "
    "their them there they this through to up very was what while who with"
)
_SMALL_WORDS = frozenset(_SMALL.split())
_ONSETS = "b bl br d dr f fl g gl gr j k kr l m n p pl qu r s sh sk sn t th tr v w z"
_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm", "1234567890", "qazwsxedcrfv")
_VIDEOS_PER_WORD, _VIDEOS_PER_PAIR = 2, 3
_COMMON_SHARE = 0.06
_MOST_MENTIONS = 20


def _embedded(texts: Sequence[str]) -> list[Embedding]:
    sentences = embed_cached(texts)
    return [as_english(sentences[text]) for text in texts]


def vectors_of(texts: Sequence[str]) -> Floats:
    return np.stack([sentence.vector for sentence in _embedded(texts)])


def probes_of(texts: Sequence[str], adapter: Adapter | None = None) -> list[Probe]:
    return [Probe.of(sentence, adapter) for sentence in _embedded(texts)]


def reserved_words(data: Path) -> list[str]:
    """The word benchmark's. They are read only to be left out."""
    return (data / "msrvtt/words.txt").read_text(encoding="utf-8").split()


def written(name: str) -> list[list[str]]:
    """The entries of each line of a file in text/."""
    lines = (_TEXT / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line.split("; ") for line in lines if line and not line.startswith("#")]


def entries(name: str) -> list[str]:
    return list(dict.fromkeys(entry for line in written(name) for entry in line))


def stems(text: str) -> set[str]:
    return {word.removesuffix("s") for word in text.split() if word not in _SMALL_WORDS}


def short_searches(clips: Sequence[Captioned], reserved: Sequence[str]) -> list[str]:
    """Words and pairs of words on which a clip's captions agree, but none that is `reserved`.

    Some nouns keep the article that they came with.
    """
    counts: Counter[str] = Counter()
    for clip in clips:
        said = Counter(term for caption in clip.captions for term in _terms(caption))
        counts.update(term for term, count in said.items() if count >= NAMING_CAPTIONS)
    taken = {stem for word in reserved for stem in stems(f"{word} {word}es")}
    return sorted(
        term
        for term, count in counts.items()
        if count >= (_VIDEOS_PER_PAIR if " " in term else _VIDEOS_PER_WORD)
        and not stems(term) & taken
    )


def plain_words(clips: Sequence[Captioned], reserved: Sequence[str]) -> list[str]:
    """The short searches that the bank has too, which are those that people might type.

    Common ones such as "man" are left out: many clips show them without saying so.
    """
    typed = {frozenset(stems(entry)) for entry in entries("bank")}
    found = [
        text
        for text in short_searches(clips, reserved)
        if frozenset(stems(text)) in typed and not text.startswith("a ")
    ]
    shares = (mentions(found, clips) > 0).mean(1)
    return [text for text, share in zip(found, shares, strict=True) if share < _COMMON_SHARE]


def _terms(caption: str) -> set[str]:
    words = [word for word in caption.split() if word.isalpha()]
    pairs = itertools.pairwise(words)
    return {
        *(word for word in words if word not in _SMALL_WORDS),
        *(f"{a} {b}" for a, b in pairs if b not in _SMALL_WORDS and a not in _SMALL_WORDS - {"a"}),
    }


def mentions(texts: Sequence[str], clips: Sequence[Captioned]) -> NDArray[np.int16]:
    """(texts, clips): how many of a clip's captions have the rarest of a text's words."""
    vocabulary = {stem: n for n, stem in enumerate({s for text in texts for s in stems(text)})}
    counts = np.zeros((len(vocabulary), len(clips)), np.int16)
    for place, clip in enumerate(clips):
        for stem in (s for caption in clip.captions for s in stems(caption) if s in vocabulary):
            counts[vocabulary[stem], place] += 1
    rows = ([vocabulary[stem] for stem in stems(text)] for text in texts)
    return np.stack([counts[places].min(0, initial=_MOST_MENTIONS) for places in rows])


def nonsense(count: int, seed: int) -> list[str]:
    """In equal shares: runs along the keyboard, random letters, made-up words, codes and names."""
    draw, (given, family) = random.Random(seed), written("names")

    def keys() -> str:
        row = draw.choice(_KEYBOARD)
        return row[(first := draw.randrange(len(row) - 3)) : first + draw.randint(4, 8)]

    def letters(alphabet: str = string.ascii_lowercase) -> str:
        return "".join(draw.choices(alphabet, k=draw.randint(4, 9)))

    def word() -> str:
        ends = ["", "", "", "", "b", "ck", "l", "m", "n", "nd", "ng", "p", "r", "rg", "sh", "x"]
        parts = (_ONSETS.split(), "aeiou", ends) * draw.randint(2, 3)
        return "".join(draw.choice(part) for part in parts)

    def code() -> str:
        return letters(string.ascii_lowercase + 3 * string.digits)

    def some(kind: int) -> str:
        if kind == 4:
            return f"{draw.choice(given)} {draw.choice([draw.choice(family), word()])}"
        return " ".join((keys, letters, word, code)[kind]() for _ in range(draw.randint(1, 3)))

    return list(dict.fromkeys(some(number % 5) for number in range(count)))
