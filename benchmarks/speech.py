"""Transcripts of real speech, and of sound without any.

    python -m benchmarks.speech make FOLDER LIBRISPEECH TRANSCRIPTS FLEURS ESC_10 MUSIC
    python -m benchmarks.speech transcribe FOLDER RUN [MODEL]
    python -m benchmarks.speech score FOLDER RUN...
    python -m benchmarks.speech search FOLDER RUN...

`make` packs the recordings into videos. TRANSCRIPTS is a file of LibriSpeech's names and words
with tabs between, FLEURS has a manifest.jsonl, and MUSIC has Ogg files in which nobody sings.
`transcribe` keeps its lines under the name RUN, so that two versions can be scored side by side.
"""

import itertools
import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import av
import jiwer
import numpy as np
from transformers.models.whisper.english_normalizer import (
    BasicTextNormalizer,
    EnglishTextNormalizer,
)

from gtpsearch.gtp.files import fingerprint
from gtpsearch.gtp.speech import SAMPLE_RATE, SPEECH_MODEL, Word, speech_folder
from gtpsearch.indexer import index
from gtpsearch.indexer.analyses.base import Work
from gtpsearch.indexer.analyses.speech import Speech
from gtpsearch.indexer.jobs.messages import Setup
from gtpsearch.indexer.jobs.workers import SpeechActor
from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.media.sound import Samples
from gtpsearch.indexer.outputs import Output, Record
from gtpsearch.indexer.store.words.folding import simplified
from gtpsearch.indexer.store.writer import open_writer
from gtpsearch.query import Searcher

PAUSE_SECONDS = (0.5, 5)
SPEECH_OVER_NOISE_DB = 5
PIECES_OF_MUSIC, MUSIC_SECONDS, QUIET_SECONDS = 8, 120, 120
PHRASE_WORDS = 5
WITHOUT_SPACES = ("ja", "yue", "zh")

Said = list[tuple[float, float, str]]
"""The start, end and words of each recording in a video."""


def read(path: Path) -> Samples:
    resampler = av.AudioResampler("fltp", "mono", SAMPLE_RATE)
    with av.open(path) as container:
        frames = (part for frame in container.decode(audio=0) for part in resampler.resample(frame))
        return np.concatenate([frame.to_ndarray()[0] for frame in frames])


def write(path: Path, samples: Samples) -> None:
    """With a plain picture, so that only the words can find it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as container:
        video = container.add_stream("libx264", 1, width=64, height=64)
        audio = container.add_stream("aac", SAMPLE_RATE, layout="mono", bit_rate=64_000)
        for _ in range(len(samples) // SAMPLE_RATE + 1):
            picture = av.VideoFrame.from_ndarray(np.full((64, 64, 3), 99, np.uint8))
            container.mux(video.encode(picture))
        frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
        frame.sample_rate, frame.pts = SAMPLE_RATE, 0
        container.mux([*video.encode(None), *audio.encode(frame), *audio.encode(None)])


def packed(recordings: Sequence[tuple[Path, str]]) -> tuple[Samples, Said]:
    generator, parts, said = np.random.default_rng(0), [], []
    for path, text in recordings:
        parts.append(np.zeros(round(generator.uniform(*PAUSE_SECONDS) * SAMPLE_RATE), np.float32))
        start = sum(map(len, parts)) / SAMPLE_RATE
        parts.append(read(path))
        said.append((start, start + len(parts[-1]) / SAMPLE_RATE, text))
    return np.concatenate(parts), said


def mixed(speech: Samples, noise: Samples) -> Samples:
    noise = np.resize(noise, len(speech))
    gain = speech[speech != 0].std() / noise.std() / 10 ** (SPEECH_OVER_NOISE_DB / 20)
    both = speech + gain * noise
    return both / max(1, np.abs(both).max())


def material(
    librispeech: Path, transcripts: Path, fleurs: Path, esc: Path, music: Path
) -> Iterator[tuple[str, Samples, Said]]:
    """Each is named for its set and itself."""
    generator = np.random.default_rng(0)
    texts = dict(row.split("\t")[:2] for row in transcripts.read_text().splitlines())
    noises, songs = sorted(esc.glob("*/*.ogg")), sorted(music.glob("*.ogg"))[:PIECES_OF_MUSIC]
    pieces = [read(path)[: MUSIC_SECONDS * SAMPLE_RATE] for path in songs]
    for number, speaker in enumerate(sorted({p.parent for p in librispeech.glob("*/*.flac")})):
        speech, said = packed([(path, texts[path.stem]) for path in sorted(speaker.glob("*.flac"))])
        yield f"LibriSpeech/{speaker.name}", speech, said
        if number % 2:
            yield f"over music/{speaker.name}", mixed(speech, pieces[number // 2]), said
        else:
            noise = np.concatenate([read(noises[n]) for n in generator.choice(len(noises), 40)])
            yield f"over ESC-10/{speaker.name}", mixed(speech, noise), said
    rows = list(map(json.loads, (fleurs / "manifest.jsonl").read_text().splitlines()))
    for language in sorted({row["language"] for row in rows}):
        recordings = [
            (fleurs / language / Path(row["audio"]).name, row["raw_transcription"])
            for row in rows
            if row["language"] == language
        ]
        yield f"FLEURS {language}/all", *packed(recordings)
    for kind in sorted({path.parent for path in noises}):
        sounds = [read(path) for path in noises if path.parent == kind]
        yield f"ESC-10/{kind.name}", np.concatenate(sounds), []
    for path, piece in zip(songs, pieces, strict=True):
        yield f"music/{path.stem}", piece, []
    seconds = np.arange(QUIET_SECONDS * SAMPLE_RATE) / SAMPLE_RATE
    yield "quiet/hiss", generator.normal(0, 0.003, len(seconds)).astype(np.float32), []
    yield "quiet/hum", 0.01 * np.sin(2 * np.pi * 50 * seconds) ** 3, []


def make(folder: Path, *data: str) -> None:
    truth = {}
    for name, samples, said in material(*map(Path, data)):
        write(folder / "videos" / f"{name}.mkv", samples)
        truth[name] = {"seconds": len(samples) / SAMPLE_RATE, "said": said}
    (folder / "truth.json").write_text(json.dumps(truth))


class InThisProcess:
    """The indexer's own speech actor without Ray, so that its processor time is ours."""

    def __init__(self, model: str) -> None:
        self._actor = SpeechActor(Setup("cpu", head=b"", speech_model=model), "cpu", 1)

    def transcribe(self, samples: Samples) -> Callable[[], list[Word]]:
        return lambda: self._actor.words(samples)


def transcribe(folder: Path, run: str, model: str = SPEECH_MODEL) -> None:
    """It goes on from where it was stopped."""
    models: Any = InThisProcess(model)
    models.transcribe(np.zeros(SAMPLE_RATE, np.float32))()  # Loading is not timed.
    for name, truth in json.loads((folder / "truth.json").read_text()).items():
        if (kept := folder / "runs" / run / f"{name}.json").exists():
            continue
        work = Work(folder / "videos" / f"{name}.mkv", folder, models, truth["seconds"])
        steps, started = Speech(model).compute(work), time.process_time()
        try:
            while True:
                next(steps)
        except StopIteration as end:
            lines = [(line.text, line.start, line.end) for line in end.value.tracks[0]]
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps({"lines": lines, "cost": time.process_time() - started}))


def sets(folder: Path, runs: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Of the videos that all of these runs got to."""
    grouped: dict[str, dict[str, Any]] = {}
    for name, truth in json.loads((folder / "truth.json").read_text()).items():
        if all((folder / "runs" / run / f"{name}.json").exists() for run in runs):
            grouped.setdefault(name.partition("/")[0], {})[name] = truth
    return grouped


def heard(folder: Path, run: str, name: str) -> dict[str, Any]:
    return json.loads((folder / "runs" / run / f"{name}.json").read_text())


def error_rate(set_name: str, said: list[str], written: list[str]) -> str:
    """Both sides go through Whisper's own normalizers, as in its paper.

    Traditional characters count as simplified ones, as they do in a search.
    """
    if set_name.removeprefix("FLEURS ") in WITHOUT_SPACES:
        basic = BasicTextNormalizer()
        right, ours = (
            ["".join(map(simplified, basic(text).replace(" ", ""))) for text in side]
            for side in (said, written)
        )
        return f"{jiwer.cer(right, ours):.1%} of {sum(map(len, right))} characters wrong"
    spellings = json.loads((speech_folder(SPEECH_MODEL) / "normalizer.json").read_text())
    english = EnglishTextNormalizer(spellings)
    counts = jiwer.process_words(list(map(english, said)), list(map(english, written)))
    words = sum(map(len, counts.references))
    return f"{counts.wer:.1%} of {words} words wrong ({counts.deletions / words:.1%} left out)"


def score(folder: Path, *runs: str) -> None:
    """A line is invented if it overlaps no recording of speech."""
    for (set_name, videos), run in itertools.product(sets(folder, runs).items(), runs):
        pairs = [(truth["said"], heard(folder, run, name)) for name, truth in videos.items()]
        seconds = sum(truth["seconds"] for truth in videos.values())
        invented = sum(
            not any(start < to and since < end for since, to, _ in said)
            for said, kept in pairs
            for _, start, end in kept["lines"]
        )
        parts = [
            f"{invented} invented lines ({3600 * invented / seconds:.0f} an hour)",
            f"{60 * sum(kept['cost'] for _, kept in pairs) / seconds:.1f} processor s a minute",
        ]
        if pairs[0][0]:
            right = [" ".join(text for *_, text in said) for said, _ in pairs]
            ours = [" ".join(text for text, *_ in kept["lines"]) for _, kept in pairs]
            parts.insert(0, error_rate(set_name, right, ours))
        print(f"{set_name} ({seconds / 60:.1f} min), {run}:", ", ".join(parts))


def phrases(videos: dict[str, Any]) -> Iterator[tuple[str, str, float, float]]:
    """A run of words from each recording that is long enough, with its video and times."""
    generator = np.random.default_rng(0)
    for name, truth in videos.items():
        for start, end, text in truth["said"]:
            if len(words := text.split()) >= PHRASE_WORDS:
                first = generator.integers(len(words) - PHRASE_WORDS + 1)
                yield " ".join(words[first : first + PHRASE_WORDS]), Path(name).name, start, end


def finds(searcher: Searcher, phrase: str, video: str, start: float, end: float) -> bool:
    """The first result is its video, and both the line and the thumbnail overlap its recording."""
    return any(
        result.path.stem == video
        and result.line is not None
        and result.line.kind == "speech"
        and all(
            any((one.start or 0) < end and start < (one.end or 0) for one in ranges)
            for ranges in ([result.line], result.spans)
        )
        for result in searcher.search(phrase, k=1)
    )


def search(folder: Path, *runs: str) -> None:
    """Each set of LibriSpeech is a store of its own, since they say the same."""
    for set_name, videos in sets(folder, runs).items():
        if set_name.startswith("FLEURS") or not (asked := list(phrases(videos))):
            continue
        with tempfile.TemporaryDirectory() as store:
            paths = {name: folder / "videos" / f"{name}.mkv" for name in videos}
            index(list(paths.values()), store=store)
            for run in runs:
                with open_writer(store) as writer:
                    for name, path in paths.items():
                        lines = [Line("speech", *one) for one in heard(folder, run, name)["lines"]]
                        outputs = {Record(Speech.kind, run, 1): Output(tracks=[lines])}
                        writer.save(fingerprint(path), outputs, folder)
                with Searcher(store) as searcher:
                    found = sum(finds(searcher, *one) for one in asked)
                print(f"{set_name}, {run}: {found} of {len(asked)} phrases find their moment")


if __name__ == "__main__":
    commands: dict[str, Any] = {one.__name__: one for one in (make, transcribe, score, search)}
    commands[sys.argv[1]](Path(sys.argv[2]).absolute(), *sys.argv[3:])
