"""The files that the examples name. They all lie in the home folder, where the examples run."""

import itertools
import os
import shutil
from datetime import datetime

from gtpsearch.indexer import index
from scripts.footage import write_video, zoom
from scripts.samples import sample_photo
from tests.helpers import ROOT, cropped_frame, srt, write_json_lines
from tests.indexer.web.test_hls import playlist, write_hls

STORE = ".local/share/gtpsearch"

# A photo, for so many seconds, and the files that are copies of that video.
_INDEXED = {
    ("coffee.png", 16): ["holiday.mp4", "film.mp4", "a.mp4", "labels/a.mp4", "videos/a.mp4"],
    ("chelsea.png", 16): ["party.mp4", "Videos/cat.mp4", "labels/b.mp4", "mnt/nas/camera/a.mp4"],
    ("astronaut.png", 16): ["2019/party.mp4", "srv/uploads/day1/a.mp4"],
    ("rocket.jpg", 104): ["market.mp4", "reel.mp4"],
}
# These are not in the store when a page begins.
_NEW = {
    ("coffee.png", 4): ["mnt/archive/one-more.mov", "videos/19.mp4"],
    ("chelsea.png", 4): ["mnt/media/2024/trials.mp4", "site/a.mp4", "site/b.mp4"],
}
# The photos show none of this, so subtitles give the examples' searches something to find.
_SUBTITLED = ["holiday", "party", "2019/party"]
_SUBTITLES = srt(
    (0.2, 1.8, "A shepherd dog works with sheep. A dog jumps on a beach."),
    (2.2, 3.8, "A ferry leaves."),
)
_OF_A_CLONE = ["pyproject.toml", "scripts/requirements.py"]
_ASKED = {"video": "a.mp4", "query": "a dog jumps"}
_JSON_LINES = {
    "queries.jsonl": [{"query": "a dog"}, {"query": "candles", "video": "2019/party.mp4"}],
    "tasks.jsonl": [_ASKED],
    "videos.jsonl": [{"id": 19, "url": "videos/19.mp4"}],
    "labels/timed.jsonl": [
        _ASKED | {"start": 2, "end": 6},
        {"video": "b.mp4", "query": "a cat", "start": 0, "end": 2},
    ],
    "captions.jsonl": [
        {"video": "labels/a.mp4", "captions": ["a cup"] * 3},
        {"video": "labels/b.mp4", "captions": ["a cat"] * 3},
    ],
}
_SEGMENT = "holiday\t[0,10]\tA dog jumps.\t[[1, 2, 4], [2, 4], [2, 3], [2]]\n"
_TEXTS = {
    "words.txt": "cup\ncat\n",
    "DATA/gtp/anno_train.txt": _SEGMENT,
    "DATA/gtp/anno_test.txt": _SEGMENT,
    "tagged/trip/trip.txt": "Dog,Beach\nDog\n\nBeach\n" * 25,
    "tagged/trip/Dog_Beach_user1.txt": "1\n2\n",
    "tagged/trip/Dog_Beach_system.txt": "1\n4\n",
    "site/talk/master.m3u8": playlist("#EXT-X-STREAM-INF:BANDWIDTH=1000\nv.m3u8"),
    **{f"{name}.srt": _SUBTITLES for name in _SUBTITLED},
}


def furnish(home, corpus):
    def place(name):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        return home / name

    recorded = datetime(2019, 7, 14).timestamp()
    for (photo, seconds), (first, *copies) in (_INDEXED | _NEW).items():
        write_video(home / first, [*zoom(sample_photo(photo), 0.1)] * 2 * seconds, fps=2)
        for path in [home / first, *(shutil.copy(home / first, place(name)) for name in copies)]:
            os.utime(path, (recorded, recorded))
    for name, rows in _JSON_LINES.items():
        write_json_lines(place(name), rows)
    for name, text in _TEXTS.items():
        place(name).write_text(text)
    for name in _OF_A_CLONE:
        shutil.copy(ROOT / name, place(name))
    shutil.copytree(corpus, home / "demo/corpus")
    place("photo.jpg").write_bytes(cropped_frame(home / "holiday.mp4", 3))
    write_hls(home / "site/talk", seconds=2)

    indexed = [home / name for name in itertools.chain(*_INDEXED.values())]
    assert not index(indexed, store=home / STORE).skipped
