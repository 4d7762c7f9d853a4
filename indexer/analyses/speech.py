"""Speech: cut a video's sound into what Whisper can hear at once, and make lines."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from gtpsearch.gtp.speech import SAMPLE_RATE, WINDOW_SECONDS, Word
from gtpsearch.indexer.analyses.base import Analysis, Steps, Work
from gtpsearch.indexer.lines import Line, tidy
from gtpsearch.indexer.media.decode import open_container
from gtpsearch.indexer.media.sound import Samples, sounds
from gtpsearch.indexer.outputs import Output

if TYPE_CHECKING:
    from gtpsearch.indexer.store.reader import Video

_CUT_WITHIN_SECONDS = 5
_BLOCK = SAMPLE_RATE // 5
_SILENCE = 1e-3  # Of full scale. It is not worth sending to the model.
_PAUSE_SECONDS = 1.0
_LINE_SECONDS = 6.0
_SENTENCE_ENDS = (".", "?", "!", "\u3002", "\uff1f", "\uff01")
_TITLES = ("Mr.", "Mrs.", "Ms.", "Dr.", "St.")


class Speech(Analysis):
    kind = "speech"
    failure_prefix = "not transcribed: "

    def __init__(self, model: str) -> None:
        self.maker = model

    def applies_to(self, video: "Video") -> bool:
        return video.has_sound

    def compute(self, work: Work) -> Steps:
        words: list[Word] = []
        spans = ((second, second + 1) for second in range(int(work.duration_seconds) + 1))
        with open_container(work.input) as container:
            for start, samples in _windows(sounds(container, spans, SAMPLE_RATE, "mono")):
                yield (share := min(1, start / work.duration_seconds))
                if np.abs(samples).max() > _SILENCE:
                    poll = work.models.transcribe(samples)
                    while (heard := poll()) is None:  # Waiting for the model is no stall.
                        yield share
                    words += [Word(w.text, start + w.start, start + w.end) for w in heard]
        return Output(tracks=[tidy(_lines(words))])


def _windows(pieces: Iterable[Samples]) -> Iterator[tuple[float, Samples]]:
    """Each with its start in seconds. They end where it is quietest, so as not to cut a word."""
    held, start, full = np.zeros(0, np.float32), 0, WINDOW_SECONDS * SAMPLE_RATE
    for piece in pieces:
        held = np.concatenate([held, piece[0]])
        if len(held) >= full:
            first = full - _CUT_WITHIN_SECONDS * SAMPLE_RATE
            quietest = int(np.square(held[first:full]).reshape(-1, _BLOCK).sum(1).argmin())
            cut = first + quietest * _BLOCK + _BLOCK // 2
            yield start / SAMPLE_RATE, held[:cut]
            held, start = held[cut:], start + cut
    yield start / SAMPLE_RATE, held


def _ends_sentence(word: Word) -> bool:
    return word.text.endswith(_SENTENCE_ENDS) and word.text.strip() not in _TITLES


def _may_start(word: Word) -> bool:
    """Not the second half of a word. Some scripts have no spaces."""
    return word.text.startswith(" ") or unicodedata.east_asian_width(word.text[0]) == "W"


def _lines(words: Sequence[Word]) -> Iterator[Line]:
    first = 0
    for last, word in enumerate(words, 1):
        if (
            last == len(words)
            or (_ends_sentence(word) and _may_start(words[last]))
            or words[last].start - word.end > _PAUSE_SECONDS
            or (words[last].end - words[first].start > _LINE_SECONDS and _may_start(words[last]))
        ):
            text = "".join(one.text for one in words[first:last])
            yield Line("speech", text, round(words[first].start, 2), round(word.end, 2))
            first = last
