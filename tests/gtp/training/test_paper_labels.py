"""The GTP paper's annotation format and measures, in `train` and `eval`."""

import numpy as np
import pytest
from PIL import Image

from gtpsearch.gtp import InputError
from gtpsearch.gtp.training.agreement import agreement
from gtpsearch.gtp.training.labels.files import read_labels
from gtpsearch.indexer import index
from gtpsearch.indexer.store.clips import read_clips
from gtpsearch.indexer.store.reader import Store
from gtpsearch.query.evaluation import labelled
from tests.helpers import clock_video, json_lines, made_up_sentence, run, ticks

LINE = "v_a\t[4.2,15]\tA dog, asleep.\t[[1, 3], [3, 2], [3], [3, 9]]\t0.4"


@pytest.fixture
def labels(tmp_path):
    def read(text, videos=None, encoding="utf-8"):
        (path := tmp_path / "anno_val.txt").write_bytes(text.encode(encoding))
        (tmp_path / "README.txt").write_text("Not labels")
        return read_labels([tmp_path], 4, videos)[path]

    return read


def test_a_line_as_published_and_as_a_spreadsheet_saves_it(labels):
    (label,) = labels(LINE)
    assert (label.video, label.split, label.query) == (None, "val", "a dog, asleep.")
    assert (label.interval, label.thumbnails) == ((4.2, 15), ([0, 2], [1, 2], [2], [2, 8]))
    quoted = "\t".join(f'"{field}"' if "," in field else field for field in LINE.split("\t"))
    assert labels(f"{quoted}\t\r\n\t\t\r\n", encoding="utf-16") == [label]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (LINE.replace("\t", " "), "has 0 tabs"),
        (LINE.replace("4.2", "4,2"), r"must be \[start,end\]"),
        (LINE.replace("15", "1e8"), "limit of 3600 s"),
        (LINE.replace("15", "9" * 400), r"must be \[start,end\]"),
        (LINE.replace("[1, 3]", "[0, 3]"), "counted from 1"),
        (LINE.replace("[3]", "[]"), "1 to 5"),
    ],
)
def test_a_bad_line_is_named(labels, line, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        labels(f"{LINE}\n{line}")


def test_each_measure_takes_its_own_best_annotator():
    assert agreement([0, 1, 2], [[0], [0, 1, 5, 6, 7]]) == pytest.approx(
        {"precision": 2 / 3, "recall": 1, "f1": 0.5, "iou": 1 / 3}
    )


def test_with_videos_the_clips_count_from_the_segment(labels, tmp_path, computed, monkeypatch):
    video = clock_video(tmp_path / "videos/v_a.mkv", ticks(20))
    video.with_suffix(".srt").touch()
    monkeypatch.setattr(
        labelled, "embed_cached", lambda t, *_: dict.fromkeys(t, made_up_sentence())
    )
    rows = labels(f"{LINE}\n{LINE.replace('v_a', 'v_b')}", video.parent)
    index(video)
    (moment,) = labelled.load_labelled(rows, tmp_path / "default-store").moments
    with Store(None) as store:
        assert np.array_equal(
            moment.features, read_clips(store, store.find_video(video)).features[2:8]
        )
    assert np.flatnonzero(moment.right).tolist() == [2]


@pytest.mark.slow
def test_with_no_video_the_pointer_learns_positions_and_when_to_stop(tmp_path):
    for split, ends in {"train": range(14, 40), "test": (17, 30)}.items():
        lines = (f"{split}{end}\t[0,{end}]\ta dog\t[[1, 2], [1, 2], [7]]\n" for end in ends)
        (tmp_path / f"anno_{split}.txt").write_text("".join(lines))
    head, plot = tmp_path / "head", tmp_path / "run.png"
    run("train", tmp_path, "--from", "scratch", "--steps", 60, "--out", head, "--plot", plot)
    (scored,) = json_lines(run("eval", tmp_path, "--head", head, "--json").stdout)
    assert (scored["part"], scored["sentences"]) == ("annotated", 2)
    assert scored["consistency"]["mean"] == pytest.approx(1 / 3)
    assert scored["clips 2 to 6"]["f1"]["mean"] == pytest.approx(2 / 7)
    assert scored["head"]["f1"]["mean"] == 1
    assert Image.open(plot).size == (1100, 560)
