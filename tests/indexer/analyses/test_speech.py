"""A synthetic voice and generated sounds, through real Whisper."""

import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from scipy.io import wavfile

from gtpsearch.gtp import GtpSearchError, ModelError
from gtpsearch.gtp.speech import SPEECH_MODEL, Transcriber, is_invented, speech_folder
from gtpsearch.indexer import index
from gtpsearch.indexer.analyses.speech import Speech
from gtpsearch.indexer.jobs.messages import AnalysisJob, Failed
from gtpsearch.indexer.jobs.work import analyse
from gtpsearch.query import Searcher
from tests.encoding import encode, quadrants, sound
from tests.helpers import clock_video, run, ticks

RATE = 16_000
# The second runs over the 30 s that Whisper hears at once.
SAID = {
    9: "The treasure is buried under the old lighthouse.",
    29: "Water the tomatoes on Thursday.",
}
# Thirty seconds' worth, with no loop. Its bytes compress by more than Whisper's limit of 2.4.
THAI = (
    "วันนี้เราจะไปตลาดเพื่อซื้อผักและผลไม้ หลังจากนั้นเราจะกลับบ้านและทำอาหารเย็นด้วยกัน "
    "พรุ่งนี้เราจะไปเที่ยวทะเลกับครอบครัว เราจะออกเดินทางตอนเช้าและกลับบ้านตอนเย็น "
    "ถ้าฝนตกเราจะอยู่ที่บ้านและอ่านหนังสือ แล้วเราจะโทรศัพท์ไปหาเพื่อนที่ทำงานอยู่ในเมือง"
)


def with_voice(samples, said, tmp_path, program):
    for second, text in said.items():
        subprocess.run(
            [program("flite"), "-voice", "slt", "-t", text, "-o", tmp_path / "a.wav"], check=True
        )
        voice = wavfile.read(tmp_path / "a.wav")[1] / 2**15
        samples[second * RATE :][: len(voice)] += voice
    return samples


def hiss(seconds, level=0.002):
    return np.random.default_rng(0).normal(0, level, seconds * RATE)


def music(seconds):
    """Plucked chords, four to a second."""
    times = np.arange(RATE // 4) / RATE
    roots = 220 * 2 ** (np.random.default_rng(0).choice([0, 2, 4, 7, 9], 4 * seconds) / 12)
    tones = roots[:, None, None] * np.outer([1, 1.25, 1.5], [1, 2, 3]).reshape(-1, 1)
    return (0.03 * np.sin(2 * np.pi * tones * times).sum(1) * np.exp(-6 * times)).ravel()


@pytest.fixture(scope="module")
def model():
    return Transcriber(speech_folder(SPEECH_MODEL), "cpu", 2)


def lines_of(samples, model, tmp_path):
    seconds, picture = len(samples) // RATE, np.zeros((16, 16, 3), np.uint8)
    video = encode(tmp_path / "a.mp4", [picture] * seconds, rate=1, before=sound(samples, RATE))
    models = SimpleNamespace(transcribe=lambda window: lambda: model.words(window))
    job = AnalysisJob(video, tmp_path / "job", [Speech(SPEECH_MODEL)], duration_seconds=seconds)
    *_, analysed = analyse(job, video, models)
    return analysed.outputs[0].tracks[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    "samples", [music(20), hiss(20, 0.1), hiss(65)], ids=["music", "noise", "silence"]
)
def test_sound_without_speech_has_no_lines(samples, model, tmp_path):
    assert lines_of(samples, model, tmp_path) == []


@pytest.mark.slow
def test_speech_amid_music_is_all_that_is_written(model, tmp_path, program):
    samples = with_voice(music(40), {12: "Mr. Brown has the key."}, tmp_path, program)
    [line] = lines_of(samples, model, tmp_path)
    assert line.text.rstrip(".") == "Mr. Brown has the key"
    assert (line.start, line.end) == pytest.approx((12, 14), abs=0.7)


@pytest.mark.parametrize(
    ("text", "log_probability", "no_speech", "invented"),
    [
        (" Thank you.", -0.9, 0.7, True),
        (" Thank you.", -0.9, 0.05, False),
        (" Thank you.", -0.3, 0.7, False),
        (" Thank you.", -1.3, 0.05, True),
        (" I'm not gonna lie." * 9, -0.1, 0.05, True),
        (" Oh, yeah. Hmm!", -0.1, 0.05, True),
        (" UUUUUUUU", -0.1, 0.05, True),
        (" Oh, Mama!", -0.1, 0.05, False),
        (THAI * 9, -0.1, 0.05, True),
        (THAI, -0.1, 0.05, False),
    ],
)
def test_loops_and_doubtful_words_are_invented(text, log_probability, no_speech, invented):
    assert is_invented(text, log_probability, no_speech) == invented


@pytest.mark.parametrize(
    ("error", "reason", "lasting"),
    [
        (IndexError("no frames"), "the speech model failed (IndexError('no frames'))", True),
        (MemoryError(), "there was not enough memory for it", False),
        (RuntimeError("CUDA failed with error out of memory"), "not enough memory", False),
    ],
)
@pytest.mark.slow
def test_a_failure_on_some_sound_is_that_videos_alone(error, reason, lasting, model, monkeypatch):
    monkeypatch.setattr(model, "_voices", Mock(side_effect=error))
    with pytest.raises((GtpSearchError, MemoryError)) as raised:
        model.words(hiss(1))
    failed = Failed.of(raised.value)
    assert reason in failed.reason
    assert failed.lasting == lasting


@pytest.mark.slow
def test_that_failure_passes_through_ray_and_any_other_stops_the_run():
    """In a process of its own, since no other test may find Ray imported. It is not started."""
    program = """
from unittest.mock import Mock
import ray
from gtpsearch.gtp.errors import VideoError
from gtpsearch.indexer.jobs.workers import RemoteModels
ray.wait = lambda pending, timeout: (pending, [])
for error in (VideoError("no frames"), MemoryError(), OSError("no weights")):
    ray.get = Mock(side_effect=ray.exceptions.RayTaskError("words", "", error, "a", 1, "localhost"))
    try:
        RemoteModels([], None, Mock(), 1, 0).transcribe(None)()
    except Exception as raised:
        print(type(raised).__name__)
"""
    raised = run("-c", program, program=sys.executable).stdout
    assert raised.split() == ["VideoError", "MemoryError", "ModelError"]


@pytest.mark.slow
def test_a_phrase_that_is_only_spoken_finds_its_video_and_moment(tmp_path, program):
    samples = with_voice(hiss(40), SAID, tmp_path, program)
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
