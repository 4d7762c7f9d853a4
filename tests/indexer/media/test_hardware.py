"""A hardware decoder gives the pictures that software gives. Without one, these tests skip."""

import numpy as np
import pytest

from gtpsearch.indexer.media.decode import open_container, open_video
from gtpsearch.indexer.media.hardware import hardware_decoder
from gtpsearch.indexer.media.tone_map import HLG
from tests.encoding import BT601, BT2020, encode, quadrants

pytestmark = pytest.mark.skipif(not hardware_decoder(), reason="there is no hardware decoder")


def as_hlg(stream):
    stream.codec_context.color_trc, stream.codec_context.color_primaries = HLG, BT2020[0]


KINDS = {
    "h264": {},
    "bt601": {"matrix": BT601},
    "full range": {"full_range": True},
    "turned": {"prepare": lambda stream: stream.set_display_rotation(90)},
    "interlaced": {"options": {"flags": "+ildct+ilme"}},
    "4:2:2 in 10 bits": {"pixels": "yuv422p10le"},
    "hdr": {"codec": "libx265", "pixels": "yuv420p10le", "matrix": BT2020, "prepare": as_hlg},
    "mpeg2": {"codec": "mpeg2video"},
    "vp9": {"codec": "libvpx-vp9", "options": {"deadline": "realtime"}},
    "av1": {"codec": "libsvtav1"},
}


def moving(path, **kind):
    picture = quadrants((200, 30, 30), (30, 200, 30), (30, 30, 200), (90, 90, 90), size=(1280, 720))
    return encode(path, [np.roll(picture, 8 * step, 1) for step in range(75)], **kind)


def test_the_hardware_does_the_work(tmp_path):
    with open_container(moving(tmp_path / "a.mp4"), hardware_decoder()) as container:
        assert next(container.decode(video=0)).format.name == "nv12"


@pytest.mark.parametrize("kind", KINDS)
def test_it_gives_the_same_clips(tmp_path, kind):
    def clips(decoder):
        with open_video(path, decoder=decoder) as reader:
            found = list(reader.clips())
        assert not reader.damaged
        return found

    path = moving(tmp_path / "a.mp4", **KINDS[kind])
    for ours, theirs in zip(clips(hardware_decoder()), clips(None), strict=True):
        assert ours.end_seconds == theirs.end_seconds
        assert np.abs(np.int16(ours.picture) - theirs.picture).mean() < 1
        assert np.abs(np.int16(ours.previews) - theirs.previews).mean((1, 2, 3)).max() < 3
