"""When a video was recorded: from its stream, its tags, its name and its side files."""

import json
from datetime import UTC, datetime

import av
import numpy as np
import pytest

from gtpsearch.gtp import InputError
from gtpsearch.indexer import index
from gtpsearch.indexer.dates import date_in_name, date_in_tag, date_in_takeout
from gtpsearch.indexer.store.reader import Store
from tests.encoding import encode, quadrants, tagged
from tests.indexer.media.test_framing import remuxed

AFTERNOON = datetime(2019, 7, 4, 14, 30, 15).timestamp()
NOON = datetime(2019, 7, 4, 12).timestamp()
IN_UTC = datetime(2019, 7, 4, 14, 30, 15, tzinfo=UTC).timestamp()
PICTURES = [quadrants((255, 0, 0), (0, 0, 255), (0, 0, 0), (0, 99, 0))] * 3


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *[
            (name, AFTERNOON)
            for name in (
                "VID_20190704_143015",
                "VID20190704143015",
                "20190704_143015_001",
                "DJI_20190704143015_0001_D",
                "dji_fly_20190704_143015_12_1600000000000_video",
                "video_2019-07-04_14-30-15",
                "signal-2019-07-04-143015",
                "WhatsApp Video 2019-07-04 at 14.30.15 (2)",
                "Screen Recording 2019-07-04 at 2.30.15\u202fPM",
                "ScreenRecording_07-04-2019 14-30-15_1",
                "Screen_Recording_20190704-143015_Maps",
                "Screencast from 2019-07-04 14-30-15",
                "2019-07-04 14-30-15",
                "Desktop 2019.07.04 - 14.30.15.02",
                "WIN_20190704_14_30_15_Pro",
                "KakaoTalk_20190704_143015123",
            )
        ],
        ("VID-20190704-WA0001", NOON),
        ("Party 2019-7-4", NOON),
        ("PXL_20190704_143015123.TS", IN_UTC),
        ("GMT20190704-143015_Recording_640x360", IN_UTC),
        (f"RPReplay_Final{IN_UTC:.0f}", IN_UTC),
        (f"mmexport{IN_UTC:.0f}123", IN_UTC),
        (f"{IN_UTC:.0f}123", IN_UTC),
    ],
)
def test_names_that_hold_a_date(name, expected):
    assert date_in_name(name).instant == expected


@pytest.mark.parametrize(
    "name",
    [
        *("MVI_0042", "GH012019", "2001 A Space Odyssey", "film 1920x1080", "04-07-2019"),
        *("VID_20191304", "order 920190704", "Snapchat-1562250615", "20990101_120000"),
        "3fa20190704c4e1db8a7d1e0c5b2f6a9",
    ],
)
def test_names_that_hold_none_or_an_ambiguous_one(name):
    assert date_in_name(name) is None


def test_tags():
    for text in ("2019-07-04 14:30:15", "2019:07:04 14:30:15", "2019-07-04T14:30:15"):
        assert date_in_tag(text).instant == AFTERNOON
    assert date_in_tag("2019-07-04T16:30:15+0200").instant == IN_UTC
    assert date_in_tag("20190704").instant == date_in_tag("2019/07/04").instant == NOON
    for text in ("", "soon", "1904-01-01T00:00:00Z", "1970-01-01T00:00:00.000000Z", "0000"):
        assert date_in_tag(text) is None


def test_takeouts_files():
    def taken(seconds):
        return json.dumps({"photoTakenTime": {"timestamp": str(seconds)}}).encode()

    assert date_in_takeout(taken(int(IN_UTC))).instant == IN_UTC
    for content in (taken(0), taken(-2082844800), taken(-(10**10)), b'{"title": "a"}', b"\xff"):
        assert date_in_takeout(content) is None
    with pytest.raises(InputError, match="not valid JSON"):
        date_in_takeout(taken(1)[:-1])


def recorded(path):
    index(path.parent)
    with Store(None) as store:
        return store.video_at(path).recorded


@pytest.mark.usefixtures("computed")
class TestIndexed:
    def test_avchd(self, tmp_path):
        block = b"MDPM\x02\x18\x02\x20\x19\x07\x19\x04\x14\x30\x15".decode()
        mark = f"h264_metadata=sei_user_data=17ee8c60-f84d-11d9-8cd6-0800200c9a66+{block}"
        plain = encode(tmp_path / ".plain.mp4", PICTURES)
        assert recorded(remuxed(plain, tmp_path / "00001.ts", mark)) == AFTERNOON

    @pytest.mark.parametrize("suffix", [".dv", ".avi"])
    def test_dv(self, tmp_path, suffix):
        with av.open(tape := tmp_path / ".tape.dv", "w") as container:
            container.metadata["creation_time"] = "2019-07-04T14:30:15Z"
            stream = container.add_stream("dvvideo", 25, width=720, height=576, pix_fmt="yuv420p")
            frame = av.VideoFrame.from_ndarray(np.zeros((576, 720, 3), np.uint8), "rgb24")
            for _ in range(3):
                container.mux(stream.encode(frame))
        path = tmp_path / f"tape{suffix}"
        assert recorded(tape.rename(path) if suffix == ".dv" else remuxed(tape, path)) == AFTERNOON

    @pytest.mark.parametrize(
        ("name", "tags", "expected"),
        [
            ("a", {"date": "2019", "creation_time": "2019-07-04T14:30:15Z"}, IN_UTC),
            ("a", {"date": "2019-07", "creation_time": "2019-07-04T14:30:15Z"}, IN_UTC),
            ("a", {"date": "2019-07-04", "creation_time": "2023-01-01T10:00:00Z"}, NOON),
            ("VID-20190704-WA0001", {"date": "2019"}, NOON),
            ("VID_20210101_101010", {"creation_time": "2019-07-04T14:30:15Z"}, IN_UTC),
            ("a", {}, None),
        ],
    )
    def test_which_date_counts(self, tmp_path, name, tags, expected):
        assert (
            recorded(encode(tmp_path / f"{name}.mp4", PICTURES, before=tagged(**tags))) == expected
        )

    def test_a_name_dates_its_video_while_it_has_that_name(self, tmp_path, any_store):
        assert recorded(path := encode(tmp_path / "VID-20190704-WA0001.mp4", PICTURES)) == NOON
        assert recorded(path.rename(tmp_path / "party.mp4")) is None

    @pytest.mark.parametrize(
        ("video", "side_file"),
        [
            ("a.mp4", "a.mp4.supplemental-metadata.json"),
            ("a.mp4", "a.mp4.json"),
            ("a.mp4", "a.HEIC.suppl.json"),
            ("a(1).mp4", "a.mp4.supplemental-metadata(1).json"),
            ("a(1).mp4", "a.mp4(1).json"),
            (f"{'long ' * 12}name.mp4", f"{'long ' * 9}l.json"),
        ],
    )
    def test_takeout_overrules_the_file_while_it_is_there(self, tmp_path, video, side_file):
        path = encode(tmp_path / video, PICTURES, before=tagged(date="2021-01-01T00:00:00Z"))
        own = recorded(path)
        (tmp_path / f"{video}.info.json").write_text("[not, takeout")
        taken = {"photoTakenTime": {"timestamp": f"{IN_UTC:.0f}"}}
        (tmp_path / side_file).write_text(json.dumps(taken))
        assert recorded(path) == IN_UTC != own
        (tmp_path / side_file).unlink()
        assert recorded(path) == own
