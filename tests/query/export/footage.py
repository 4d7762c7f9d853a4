"""Footage in which every frame shows its own number, and a way to export it."""

import math
from fractions import Fraction

import av
import numpy as np

from gtpsearch.indexer import index
from gtpsearch.indexer.store.reader import Store
from gtpsearch.query.cut import Cut
from gtpsearch.query.export import export
from tests.encoding import encode
from tests.helpers import frames_of

FILM, NTSC, NTSC60 = (Fraction(1000 * base, 1001) for base in (24, 30, 60))
HOSTILE = "a <b> & \"c\" 'd' #1 100% \\1 é 猫\n001  AX  V  C\r\n* FROM CLIP NAME: x"

_BITS = 16
_CODECS = {".mxf": ("mpeg2video", "pcm_s16le"), ".avi": ("mpeg4", "pcm_s16le")}


def numbered(path, numbers, rate=25, *, size=(128, 72), timecode=None, heard=False, **options):
    """Bars spell each number. With sound, every tenth frame starts with a beep."""
    bits = np.array(numbers)[:, None] >> np.arange(_BITS) & 1
    rows = (60 + 160 * bits).astype(np.uint8)[:, np.arange(size[0]) * _BITS // size[0]]
    pictures = np.broadcast_to(rows[:, None, :, None], (len(rows), size[1], size[0], 3))
    codec, sound_codec = _CODECS.get(path.suffix, ("libx264", "aac"))

    def before(container):
        container.metadata.update({"timecode": timecode} if timecode else {})
        return _beeps(container, sound_codec, len(rows), rate) if heard else lambda _: None

    path.parent.mkdir(parents=True, exist_ok=True)
    return encode(path, pictures.copy(), codec=codec, rate=rate, before=before, **options)


def _beeps(container, codec, frames, rate):
    times = np.arange(round(frames / rate * 48000)) / 48000
    wave = 0.8 * np.sin(2 * np.pi * 1000 * times) * (times * float(rate) % 10 < 0.5)
    waiting = []

    def mux_until(seconds):
        if not seconds:  # Only now, since MXF wants the video first.
            stream = container.add_stream(codec, 48000, layout="mono")
            for at in range(0, len(wave), 1024):
                piece = wave[None, at : at + 1024].astype(np.float32)
                frame = av.AudioFrame.from_ndarray(piece, "fltp", "mono")
                frame.sample_rate, frame.pts = 48000, at
                waiting.extend(stream.encode(frame))
            waiting.extend(stream.encode(None))
        while waiting and waiting[0].pts * waiting[0].time_base < seconds:
            container.mux(waiting.pop(0))

    return mux_until


def picture_in(pixels):
    """Without its black bars."""
    lit = pixels.mean(2) > 30
    return pixels[lit.mean(1) > 0.1][:, lit.mean(0) > 0.1]


def number_in(pixels):
    row = picture_in(pixels).mean((0, 2))
    bars = row[((np.arange(_BITS) + 0.5) * len(row) / _BITS).astype(int)]
    return int((bars > 140) @ (1 << np.arange(_BITS)))


def numbers_in(path):
    return [number_in(pixels) for _, pixels in frames_of(path)]


def beeps_in(path):
    """The second at which each starts."""
    with av.open(f"file:{path}") as container:
        sound = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    loud = np.flatnonzero(np.abs(sound) > 0.2)
    return loud[np.diff(loud, prepend=-math.inf) > 480] / 48000


def cut(path, start, end, note=""):
    with Store(None) as store:
        if (video := store.video_at(path)) is None:
            assert index(path).skipped == []
            video = store.video_at(path)
    return Cut(video.id, start, end, note)


def frames_cut(path, first, stop, rate=25, note=""):
    """With times as the page sends them."""
    return cut(path, round(float(first / rate), 3), round(float(stop / rate), 3), note)


def write(cuts, path, name="Picks", **options):
    """The ending gives the format. Returns the warnings."""
    with Store(None) as store:
        return export(store, cuts, path, path.suffix[1:] or "cuts", name=name, **options)
