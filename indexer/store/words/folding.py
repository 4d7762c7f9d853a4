"""Spell one word as the index does: its `form` for quotes, and its `stem` for the rest."""

import functools
import unicodedata
from typing import Any

import regex
from anyascii import anyascii
from Stemmer import Stemmer  # type: ignore[import-not-found]

# Only marks that writers leave out. Kana's, Thai's and Hindi's vowels make another word, as does
# the breve of Cyrillic's short i.
_OPTIONAL_MARKS = regex.compile(
    r"(?<=[\p{Latin}\p{Greek}\p{Arabic}\p{Hebrew}\p{Syriac}\d\u0640])\p{M}+"
    r"|(?<=\p{Cyrillic}\p{M}*)(?<![\u0433\u043a])[\u0300\u0301]"  # Stress
    r"|(?<=\u0435)\u0308"  # Yo
    r"|[\u093c\u0640']"  # Nukta, tatweel and apostrophes
)
_HAS_ASCII = regex.compile(r"(?V1)[[\p{Latin}\d]--\p{ASCII}]")
_VARIANTS = str.maketrans(
    {
        "\N{ARABIC LETTER ALEF WASLA}": "\N{ARABIC LETTER ALEF}",
        "\N{ARABIC LETTER ALEF MAKSURA}": "\N{ARABIC LETTER YEH}",
        "\N{ARABIC LETTER FARSI YEH}": "\N{ARABIC LETTER YEH}",
        "\N{ARABIC LETTER KEHEH}": "\N{ARABIC LETTER KAF}",
        "\N{ARABIC LETTER TEH MARBUTA}": "\N{ARABIC LETTER HEH}",
        "\N{ARABIC LETTER HEH GOAL}": "\N{ARABIC LETTER HEH}",
        "\N{ARABIC LETTER AE}": "\N{ARABIC LETTER HEH}",
        "\N{DEVANAGARI SIGN CANDRABINDU}": "\N{DEVANAGARI SIGN ANUSVARA}",
        "\N{HEBREW LIGATURE YIDDISH DOUBLE VAV}": "\N{HEBREW LETTER VAV}" * 2,
        "\N{HEBREW LIGATURE YIDDISH DOUBLE YOD}": "\N{HEBREW LETTER YOD}" * 2,
    }
)
_OTHER_WORDS_IF_JOINED = {"he'll", "she'll", "we'll", "i'll", "she'd", "we'd", "we're", "who're"}

# Lines have no known language, so a word's script chooses the stemmer. A stem that is shorter than
# the number here would join unrelated words.
_STEMMERS = {
    "LATIN": ("english", 2),
    "CYRILLIC": ("russian", 3),
    "GREEK": ("greek", 3),
    "DEVANAGARI": ("hindi", 4),
    "TAMIL": ("tamil", 4),
    "ARMENIAN": ("armenian", 4),
}
_ENGLISH_INFLECTION = regex.compile(r"(?:ing|i?ed|ie|e|y)?(?:(?<!s)s)?$")
# Snowball's Arabic parts "the school" from "school", and joins that to "teacher".
_ARABIC_ARTICLE = regex.compile(r"^(?:[\u0648\u0641\u0628\u0643]?\u0627\u0644|\u0644\u0644)(?=...)")

# Snowball has no Korean. Some particles follow only a consonant, a vowel, or the letter rieul.
_ENDS_IN_RIEUL = "".join(map(chr, range(ord("갈"), ord("힣"), 28)))
_PARTICLES = {
    r".": "에서 에게 한테 께서 까지 부터 보다 처럼 마다 조차 입니다 에 의 도 만 들",
    r"\p{GCB=LVT}": "으로 이랑 이에요 이다 이 은 을 과",
    r"\p{GCB=LV}": "예요 가 는 를 와 랑 로",
    f"[{_ENDS_IN_RIEUL}]": "로",
}
_PARTICLE = regex.compile(
    "|".join(f"(?<={after})(?:{some.replace(' ', '|')})$" for after, some in _PARTICLES.items())
)


def form_of(word: str) -> str:
    """Without case, optional marks and variant letters. `word` is in NFKC."""
    word = word.casefold()
    if (word.isascii() and word.isalnum()) or word in _OTHER_WORDS_IF_JOINED:
        return word
    bare = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", word))
    plain = _HAS_ASCII.sub(lambda found: anyascii(found[0]).lower(), bare)
    return unicodedata.normalize("NFC", plain).translate(_VARIANTS)


@functools.cache
def simplified(character: str) -> str:
    """Of a Chinese character. Whisper often writes traditional ones, whoever is speaking."""
    return str(_to_simplified().convert(character))


@functools.cache
def _to_simplified() -> Any:
    from opencc import OpenCC  # type: ignore[import-untyped,unused-ignore]

    return OpenCC("t2s")


@functools.lru_cache(2**12)
def stem_of(form: str) -> str:
    script = _script(form)
    if script == "ARABIC":
        return _ARABIC_ARTICLE.sub("", form)
    if script == "HANGUL":  # Many nouns of two syllables end like a particle.
        return next((one for one in reversed(without_particles(form)) if len(one) > 1), form)
    if script not in _STEMMERS or "'" in form:
        return form
    language, shortest = _STEMMERS[script]
    stem: str = Stemmer(language, 0).stemWord(form)  # Threads cannot share one.
    if language == "english":
        stem = _inflection_only(form, stem)
    return stem if len(stem) >= shortest else form


def without_particles(form: str) -> list[str]:
    """What is left of a Korean word as each particle comes off."""
    rests: list[str] = []
    while not form.isascii() and (found := _PARTICLE.search(form)):
        rests.append(form := form[: found.start()])
    return rests


def _inflection_only(form: str, stem: str) -> str:
    """Snowball goes on to make "anim" of both "animal" and "animation", and "hard" of "hardly"."""
    if form.endswith("ly"):
        return form[:-1] + "i"  # As it spells "family" and "families".
    uninflected: str = _ENGLISH_INFLECTION.sub("", form, count=1)
    return uninflected if len(uninflected) > len(stem) + 1 else stem


def _script(form: str) -> str:
    return unicodedata.name(form[0], "").partition(" ")[0]
