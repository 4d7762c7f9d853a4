"""`gtpsearch collections`."""

import json
import re
import shlex
import sys
import zipfile
from functools import partial

import opentimelineio as otio
import pytest

from gtpsearch.gtp.errors import InputError
from gtpsearch.indexer import index, prune
from tests.helpers import GTPSEARCH, frames_of, run, time_shown

B = "deep/er/b.MKV"
NOTE = '[red]it\'s $HOME; -x "犬"'


@pytest.fixture
def collections(cli):
    cli("collections", "add", "Best", "a.mp4", "1", "0:02.5", "--note", NOTE)
    cli("collections", "add", "best", B, "0", "1s")
    cli("collections", "add", "BEST", "a.mp4", "3.04", "4")
    return partial(cli, "collections")


def cuts(collections, name="best"):
    return json.loads(collections("show", "--json", "--", name).out)["cuts"]


def ranges(collections, name="best"):
    return [(cut["start"], cut["end"]) for cut in cuts(collections, name)]


def undo(cli, printed):
    for line in printed.out.partition("To undo it:\n")[2].splitlines():
        cli(*shlex.split(line)[1:])


def test_cuts_are_listed_and_edited(collections, library):
    (listed,) = json.loads(collections("list", "--json").out)["collections"]
    assert listed == {"name": "Best", "cuts": 3, "duration": 3.46, "offline": 0, "pruned": 0}
    assert cuts(collections)[0]["path"] == str(library / "a.mp4")
    row = collections("show", "best").out.splitlines()[1]
    assert re.split(" {2,}", row.strip()) == ["1", "a.mp4", "0:01-0:02.5", "0:01.5", NOTE]

    collections("move", "best", 1, 3)
    assert ranges(collections) == [(0, 1), (3.04, 4), (1, 2.5)]
    assert "It was 0:03.04-0:04." in collections("trim", "best", 2, "2", "1min").out
    collections("rename", "best", "Other")
    assert ranges(collections, "other") == [(0, 1), (2, 5), (1, 2.5)]
    assert cuts(collections, "other")[2]["note"] == NOTE


@pytest.mark.parametrize("removal", [["remove", "--", "-a b", 3, 1, 3], ["delete", "--", "-a b"]])
def test_the_printed_commands_undo_a_removal(cli, collections, removal):
    collections("rename", "--", "best", "-a b")
    before = cuts(collections, "-a b")
    printed = collections(*removal)
    assert "0:03.04-0:04 of a.mp4" in printed.out
    left = json.loads(collections("list", "--json").out)["collections"]
    assert [one["cuts"] for one in left] == ([1] if removal[0] == "remove" else [])
    undo(cli, printed)
    assert cuts(collections, "-a b") == before


def test_mistakes_change_nothing(collections, library):
    collections("add", "second", "a.mp4", 0, 1)
    before, footage = collections("list", "--json").out, (library / B).read_bytes()
    mistakes = {
        'no collection "absent"': ["remove", "absent", 1],
        'no cut 4: "Best" has 3 cuts': ["remove", "best", 1, 4],
        "no cut 0": ["move", "best", 1, 0],
        "START is 'soon'": ["add", "new", "a.mp4", "soon", 2],
        "1 is not after 2": ["trim", "best", 1, 2, 1],
        "the video's 5 s": ["add", "new", "a.mp4", 6, 7],
        "not in the store": ["add", "new", "absent.mp4", 0, 1],
        'already a collection called "second"': ["rename", "best", "SECOND"],
        "a name of 1 to 80": ["add", "\x1b[2J", "a.mp4", 0, 1],
        "a.avi must end in": ["export", "best", "a.avi"],
        "--handles is 'some'": ["export", "best", "x.mp4", "--handles", "some"],
        "a.mp4 is an indexed video": ["export", "best", "deep/../a.mp4"],
    }
    for message, arguments in mistakes.items():
        with pytest.raises(InputError, match=re.escape(message)):
            collections(*arguments)
    assert collections("list", "--json").out == before
    assert (library / B).read_bytes() == footage
    assert {path.name for path in library.iterdir()} == {"a.mp4", "deep"}


def test_control_characters_are_spelled_out(collections):
    collections("add", "odd", "a.mp4", 0, 1, "--note", "\x1b[2J")
    for command in ("show", "delete"):
        assert "\\x1b[2J" in collections(command, "odd").out


@pytest.mark.slow
def test_offline_and_pruned_videos_are_marked_and_can_be_edited(collections, library, tmp_path):
    (library / B).rename(tmp_path / "b.mkv")
    assert [cut["offline"] for cut in cuts(collections)] == [False, True, False]
    assert "b.MKV (offline)" in collections("show", "best").out
    prune([library])
    assert "3 pruned" in collections("list").out
    assert "a.mp4 (pruned)" in collections("show", "best").out
    collections("trim", "best", 2, 1, 2)
    collections("move", "best", 2, 1)
    collections("remove", "best", 2)
    with pytest.raises(InputError, match="no longer in the store"):
        collections("export", "best", tmp_path / "a.edl")
    index(tmp_path / "b.mkv")
    assert [(cut["path"], cut["start"], cut["pruned"]) for cut in cuts(collections)] == [
        (str(tmp_path / "b.mkv"), 1, False),
        (str(library / "a.mp4"), 3.04, True),
    ]


@pytest.mark.slow
def test_each_ending_gives_its_format(collections, tmp_path):
    collections("remove", "best", 3)
    for name in ("a.otio", "a.fcpxml", "a.EDL", "a.zip", "folder", "a.mp4"):
        printed = collections("export", "best", tmp_path / name, "--handles", "0.5s")
        assert str(tmp_path / name) in printed.err
    assert "100%" in printed.err
    frames = frames_of(tmp_path / "a.mp4")
    assert (len(frames), time_shown(frames[0][1])) == (40, pytest.approx(0.5, abs=0.15))
    timeline = otio.adapters.read_from_file(str(tmp_path / "a.otio"))
    assert (timeline.name, timeline.duration().to_seconds()) == ("Best", 4)
    assert "<fcpxml" in (tmp_path / "a.fcpxml").read_text()
    assert (tmp_path / "a.EDL").read_text().startswith("TITLE: Best")
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        assert archive.namelist() == sorted(path.name for path in (tmp_path / "folder").iterdir())
        assert len(archive.namelist()) == 2


@pytest.mark.slow
def test_another_process_exports_it_and_loads_no_model(collections, tmp_path):
    arguments = GTPSEARCH, "collections", "export", "best", tmp_path / "a.mp4"
    done = run("-X", "importtime", *arguments, program=sys.executable)
    modules = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert len(frames_of(tmp_path / "a.mp4")) == 35
    assert not modules & {"torch", "ray", "onnxruntime", "faiss"}
