"""Generated footage, made-up features, and ways to run the product."""

import contextlib
import hashlib
import io
import json
import os
import re
import subprocess
import time
import tomllib
import uuid
import zlib
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import psutil
import pytest
import torch
from PIL import Image

from gtpsearch.gtp.backbone.embedding import Embedding
from gtpsearch.gtp.backbone.fit import Probe, clip_fits
from gtpsearch.gtp.backbone.languages import as_english
from gtpsearch.gtp.backbone.spec import BACKBONE
from gtpsearch.gtp.files import short_id
from gtpsearch.gtp.head.file import HeadShape
from gtpsearch.gtp.head.network.head import Head
from gtpsearch.gtp.head.selection import open_head
from gtpsearch.gtp.runtimes.on_numpy import unit
from gtpsearch.indexer.analyses.stills import Stills
from gtpsearch.indexer.jobs.messages import Failed, Identified, IdentifyJob, News
from gtpsearch.indexer.jobs.work import analyse
from gtpsearch.indexer.layout import UPLOADS_FOLDER
from gtpsearch.indexer.outputs import (
    CLIPS,
    CONTRASTS_FILE,
    ENCODINGS,
    ENCODINGS_FILE,
    FEATURES_FILE,
    PROXY_VIDEO_FILE,
    SHOT_FEATURES_FILE,
    SHOTS,
    SHOTS_FILE,
    Output,
    Record,
)
from gtpsearch.indexer.sources.files import SourceFile, pieces_of
from gtpsearch.indexer.store.reader import Store
from gtpsearch.query.ranking.inquiry import Inquiry
from gtpsearch.query.ranking.ranker import page_of
from gtpsearch.query.request import SearchRequest
from scripts.servers import GTPSEARCH

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
SHOT_COLUMNS = ("start", "end", "clip", "clips", "seconds", "contrast")
# A sentence for each scene of the sample reel.
SCENES = {
    "cat": "a close-up of a tabby cat",
    "rabbit": "a big cartoon rabbit in a meadow",
    "rocket": "a rocket on its launch pad",
    "coffee": "a cup of coffee on a table",
}
# In a stock Firefox, Playwright cannot double-click, or set the colour scheme or reduced motion.
chromium_only = pytest.mark.parametrize("browser", ["chromium"], indirect=True)


def run(*arguments, program=GTPSEARCH, status=0, **options):
    done = subprocess.run(
        [program, *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def run_capped(*arguments, program=GTPSEARCH, **options):
    """With 600 MB of memory and 10 s of the processor. Among threads, `preexec_fn` can deadlock."""
    caps, environment = [f"--data={600 * 2**20}", "--cpu=10"], os.environ | {"OMP_NUM_THREADS": "1"}
    return run(*caps, program, *arguments, program="prlimit", env=environment, **options)


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


def descendants(pid, title):
    found = []
    for process in psutil.Process(pid).children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            if title in " ".join(process.cmdline()):
                found.append(process)
    return found


def addresses_in(trace):
    """The internet addresses in strace's output."""
    return re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"(?:::ffff:)?([^"]+)"', trace)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def write_json_lines(path, rows):
    path.write_text("".join(json.dumps(row, default=str) + "\n" for row in rows))
    return path


def clock_video(path, times, *, size=(64, 48), rate=10, shade=0, options=None, prepare=None):
    """A frame at each time. Its left half tells that time, and its right half is `shade`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w") as container:
        stream = container.add_stream("libx264", rate, options={"qp": "1", **(options or {})})
        stream.width, stream.height = size
        stream.pix_fmt = "yuv444p" if size[0] % 2 else "yuv420p"
        stream.codec_context.time_base = Fraction(1, 30000)
        if prepare:
            prepare(stream)
        for at in times:
            pixels = np.full((size[1], size[0], 3), shade, np.uint8)
            pixels[:, : size[0] // 2] = round(10 * (at - times[0])) % 250
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base = round(at * 30000), Fraction(1, 30000)
            for packet in stream.encode(frame):
                packet.duration = round(30000 / rate)
                container.mux(packet)
        for packet in stream.encode(None):
            packet.duration = round(30000 / rate)
            container.mux(packet)
    return path


def ticks(seconds, rate=10):
    return [float(frame / rate) for frame in range(round(seconds * rate))]


def time_shown(pixels):
    return float(np.asarray(pixels)[:, : np.shape(pixels)[1] // 4].mean() / 10)


def frames_of(path):
    with av.open(f"file:{path}") as container:
        return [(f.time, f.to_ndarray(format="rgb24")) for f in container.decode(video=0)]


def cropped_frame(video, seconds):
    picture = Image.fromarray(next(rgb for time, rgb in frames_of(video) if time >= seconds))
    width, height = picture.size
    crop = picture.crop((0.15 * width, 0.05 * height, 0.95 * width, 0.85 * height))
    crop.save(content := io.BytesIO(), "jpeg", quality=40)
    return content.getvalue()


def unit_rows(count, seed=0):
    rows = np.random.default_rng(seed).normal(size=(count, 768))
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float16)


def add_features(writer, name, features, shots=(), shot_features=(), seconds=None):
    """A video with no pictures, or new features for one."""
    (folder := writer.staging / uuid.uuid4().hex).mkdir(parents=True)
    (folder / PROXY_VIDEO_FILE).touch()
    features.tofile(folder / FEATURES_FILE)
    features[:, :4].tofile(folder / ENCODINGS_FILE)
    (folder / CONTRASTS_FILE).write_text("50\n" * len(features))
    rows = [dict(zip(SHOT_COLUMNS, shot, strict=False)) for shot in shots]
    write_json_lines(folder / SHOTS_FILE, [dict.fromkeys(SHOT_COLUMNS) | row for row in rows])
    np.array(shot_features, np.float16).tofile(folder / SHOT_FEATURES_FILE)
    seconds = seconds or 2 * len(features)
    facts = {"duration_seconds": seconds, "width": 64, "height": 48, "fps": 25}
    outputs = {
        Record(CLIPS, BACKBONE, 1): Output(facts, files=[FEATURES_FILE, PROXY_VIDEO_FILE]),
        Record(SHOTS, "gtpsearch, 240p", 1): Output(files=[SHOTS_FILE]),
        Record(ENCODINGS, "head", 1): Output({"has_sound": False}),
    }
    writer.save(name, outputs, folder, [SourceFile(writer.store.folder / name, 1, 1, "", "")])


def ranked(store, vectors, embedding, **request):
    """The page for a request that is already embedded."""
    request = SearchRequest(None, all=True, typical=True, **request)
    return page_of(Inquiry(store, lambda: vectors, request, embedding))


def proxy_video_ids():
    with Store(None) as store:
        return list(store.blobs.proxy_video_sizes())


def uploads(store=None):
    """What workers have left in a store's shared blobs."""
    with Store(store) as opened:
        folder = opened.blobs.root / UPLOADS_FOLDER
    return folder.fs.find(folder.path)


def held():
    """A video that a running watcher replaces between the two reads is left out."""
    with Store(None) as store:
        videos = store.videos()
        paths = store.paths_of(videos.values())
    return {path.name: videos[number].clip_count for number, path in paths.items()}


def made_up_sentence(words=5, seed=0, vector=None):
    vector = unit_rows(1, seed + 1000)[0] if vector is None else vector
    states = np.random.default_rng(seed).normal(size=(words, 768))
    return Embedding(vector.astype(np.float32), states.astype(np.float32))


def showing(text, fit=4):
    """A feature that has this fit to what `made_up_backbone` makes of the text."""
    probe = Probe.of(as_english(made_up_sentence(seed=zlib.crc32(text.encode()))))
    rows = unit(np.linspace(-0.5, 0.5, 2000)[:, None] * probe.direction + unit_rows(1))
    rows = rows.astype(np.float16)
    return rows[[np.abs(clip_fits([probe], rows)[0] - fit).argmin()]]


def random_head(seed=0, shape=None):
    torch.manual_seed(seed)
    head = Head(shape or HeadShape()).eval()
    torch.nn.init.normal_(head.pointer.energy.weight)
    return head


class ProjectionModels:
    """In place of the backbone, for tests of what surrounds it: a fixed random projection."""

    batches_in_flight = 2

    def __init__(self, head):
        self.encode = open_head(head, "cpu").encode_video

    def embed(self, pictures):
        rows = (pictures[:, ::56, ::56].reshape(len(pictures), -1) - 99.5) @ unit_rows(48)
        return lambda: (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float16)


class InlinePool:
    """In place of Ray, for the quick tier: runs each job in this process."""

    slots = 3

    def __init__(self, head, computed):
        self._models, self._computed, self._events = ProjectionModels(head), computed, []

    def submit(self, job):
        try:
            *_, outcome = self._run(job)
        except Exception as error:  # noqa: BLE001
            outcome = Failed.of(error)
        self._events.append(News(job.folder, outcome))

    def _run(self, job):
        if isinstance(job, IdentifyJob):
            return [Identified(short_id(hashlib.sha256(job.source.read_bytes()).hexdigest()))]
        if not isinstance(job.analyses[0], Stills):
            self._computed.append(job.source.name)
        job.folder.mkdir(parents=True)
        (job.folder / "source").write_bytes(b"".join(pieces_of(job.source)))
        return analyse(job, job.folder / "source", self._models)

    def next_news(self):
        return self._events.pop(0)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass


def srt(*cues):
    """From (start, end, text), all within a minute."""
    times = "00:00:{:06.3f} --> 00:00:{:06.3f}"
    return "".join(
        f"{number}\n{times.format(start, end).replace('.', ',')}\n{text}\n\n"
        for number, (start, end, text) in enumerate(cues, 1)
    )
