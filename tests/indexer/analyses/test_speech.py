"""A synthetic voice, through Ray and real Whisper."""

import subprocess

import numpy as np
import pytest
from scipy.io import wavfile

from gtpsearch.gtp import ModelError
from gtpsearch.indexer import index
from gtpsearch.query import Searcher
from tests.encoding import encode, quadrants, sound
from tests.helpers import clock_video, run, ticks

RATE = 16_000
# The second runs over the 30 s that Whisper hears at once.
SAID = {
    9: "The treasure is buried under the old lighthouse.",
    29: "Water the tomatoes on Thursday.",
}


@pytest.mark.slow
def test_a_phrase_that_is_only_spoken_finds_its_video_and_moment(tmp_path, program):
    samples = np.random.default_rng(0).normal(0, 0.002, 40 * RATE)
    for second, text in SAID.items():
        subprocess.run(
            [program("flite"), "-voice", "slt", "-t", text, "-o", tmp_path / "a.wav"], check=True
        )
        voice = wavfile.read(tmp_path / "a.wav")[1] / 2**15
        samples[second * RATE :][: len(voice)] += voice
    folder = clock_video(tmp_path / "in/silent.mp4", ticks(4)).parent
    picture = quadrants((255, 0, 0), (0, 0, 255), (0, 0, 0), (0, 99, 0))
    talk = encode(folder / "talk.mp4", [picture] * 80, rate=2, before=sound(samples, RATE))

    done = run("index", folder, "--transcribe")
    assert "Transcribed 1 video." in done.stdout
    assert index(folder, transcribe=True).transcribed == 0
    with Searcher() as searcher:
        for phrase, second in (("buried under the old lighthouse", 9), ("water the tomatoes", 29)):
            result = searcher.search(phrase)[0]
            assert (result.path, result.line.kind) == (talk, "speech")
            assert result.line.start == pytest.approx(second, abs=1)
            assert result.clips[0].start <= second + 1 < result.clips[-1].end <= second + 5


def test_without_the_extra_nothing_is_started(library, tmp_path, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda _: None)
    with pytest.raises(ModelError, match="`speech` extra"):
        index(library, transcribe=True, store=tmp_path / "store")
    assert not (tmp_path / "store").exists()
