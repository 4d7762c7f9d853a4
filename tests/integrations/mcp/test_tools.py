"""The tools and their limits, in this process and with a made-up backbone."""

import base64
import io
import os
import threading

import pytest
from PIL import Image

from gtpsearch.indexer import index, prune
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.rough import searched_videos
from gtpsearch.integrations.mcp import exporting
from gtpsearch.integrations.mcp.server import open_server
from gtpsearch.query import Cut, Searcher
from tests.helpers import clock_video, srt, ticks, time_shown, wait_for
from tests.integrations.mcp.client import connected

pytestmark = pytest.mark.usefixtures("computed", "made_up_backbone")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def ask(library, out):
    cues = [(n / 50, n / 50 + 0.01, f"line {n}") for n in range(150)]
    (library / "a.srt").write_text(srt(*cues, (4, 4.5, "nobody expects that invoice")))
    index(library)
    with open_server(None, out) as server, connected(server) as session:
        yield session


@pytest.fixture
def video(ask):
    """The id of a.mp4."""
    return ask("list_videos", filters={"min_duration": 4})["videos"][0]["id"]


def collect(name, cuts):
    with Searcher() as searcher:
        searcher.collections[name] = cuts


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_only_out_adds_a_tool_that_writes(ask):
    tools = ask.tools()
    assert [name for name, tool in tools.items() if not tool.annotations.read_only_hint] == [
        "export"
    ]
    assert [name for name, tool in tools.items() if not tool.output_schema] == ["frame"]
    with open_server(None, None) as server, connected(server) as without:
        assert set(without.tools()) == set(tools) - {"export"}


@pytest.mark.slow
def test_a_search_gives_the_line_and_no_curves(ask, video):
    first = ask("search", query="nobody expects that invoice")["results"][0]
    assert set(first) == {
        "id",
        "path",
        "duration",
        "score",
        "sure",
        "why",
        "line",
        "spans",
        "poster",
    }
    assert (first["id"], first["line"]["start"]) == (video, 4)
    (moment,) = ask("moments", video=video, query="nobody expects that invoice")["moments"]
    assert moment["start"] <= 4 < moment["end"]


@pytest.mark.slow
def test_listings_and_transcripts_come_in_pages(ask, video):
    first, second = ask("list_videos", k=1), ask("list_videos", k=1, offset=1)
    assert (first["total"], first["next_offset"], "next_offset" in second) == (2, 1, False)
    assert {page["videos"][0]["duration"] for page in (first, second)} == {3, 5}

    first = ask("transcript", video=video)
    rest = ask("transcript", video=video, offset=first["next_offset"])
    assert (first["tracks"], len(first["lines"]), len(rest["lines"])) == (["a.srt"], 100, 51)
    assert ask("transcript", video=video, start=4.2, end=5)["lines"] == [
        {"start": 4, "end": 4.5, "text": "nobody expects that invoice"}
    ]

    collect("long", [Cut(video, 0, 1, "x" * 2000)] * 15)
    assert ask("read_collection", name="long")["next_offset"] == 10


def test_a_frame_comes_from_the_file_or_else_from_the_store(ask, video, library):
    def shown():
        content = ask("frame", video=video, at=3)
        return time_shown(Image.open(io.BytesIO(base64.b64decode(content.data))))

    assert shown() == pytest.approx(3, abs=0.2)
    (library / "a.mp4").unlink()
    assert shown() == pytest.approx(3, abs=0.3)
    assert ask("list_videos", filters={"min_duration": 4})["videos"][0]["offline"]


def test_errors_name_their_cause(ask, video):
    mistakes = {
        "Give a `query`": ("search", {}),
        "The sentence is empty": ("search", {"query": " "}),
        "less than or equal to 50": ("search", {"query": "a", "k": 51}),
        "Write it year first": ("list_videos", {"filters": {"since": "yesterday"}}),
        "filters.after": ("list_videos", {"filters": {"after": "2019"}}),
        "outside the video's 5 s": ("frame", {"video": video, "at": 6}),
        "less than or equal to 1568": ("frame", {"video": video, "at": 0, "size": 9999}),
        "There is no track 1": ("transcript", {"video": video, "track": 1}),
        "must come after the start": ("transcript", {"video": video, "start": 2, "end": 1}),
        'no collection "absent"': ("read_collection", {"name": "absent"}),
        "either `cuts` or a `collection`": ("export", {"name": "a.mp4"}),
    }
    for message, (tool, arguments) in mistakes.items():
        assert message in ask.error(tool, **arguments)


def test_a_path_reads_nothing_and_tells_nothing(ask, library, tmp_path, monkeypatch):
    """`find_video` would know the copy by its content."""
    (tmp_path / "copy").write_bytes((library / "a.mp4").read_bytes())
    monkeypatch.chdir(tmp_path)
    for name in ("copy", "absent", "./copy", "\0"):
        cut = {"video": name, "start": 0, "end": 1}
        for error in (
            ask.error("search", like=name),
            ask.error("moments", video=name, query="a dog"),
            ask.error("frame", video=name, at=0),
            ask.error("transcript", video=name),
            ask.error("export", name="a.mp4", cuts=[cut]),
        ):
            assert f"No video has the id {name!r}." in error


@pytest.mark.slow
def test_a_folder_is_one_that_the_store_holds(ask, library, tmp_path):
    for name in ("ER", "deep/er/", str(library / "deep")):
        listed = ask("list_videos", filters={"folder": name})
        assert (listed["total"], listed["videos"][0]["duration"]) == (1, 3)
    for name in (str(tmp_path), str(tmp_path / "absent"), "unknown://folder", ""):
        assert "No indexed folder" in ask.error("search", query="a", filters={"folder": name})
    index(clock_video(library / "er/c.mp4", ticks(1), shade=90).parent)
    assert "2 folders have that name" in ask.error("list_videos", filters={"folder": "er"})


def test_a_name_that_is_not_utf_8(ask, library):
    folder = library / os.fsdecode(b"caf\xe9")
    index(clock_video(library / "c/c.mp4", ticks(1), shade=90).parent.rename(folder))
    (listed,) = ask("list_videos", filters={"folder": "caf\\udce9"})["videos"]
    assert listed["path"].endswith("caf\\udce9/c.mp4")


def test_reading_leaves_no_thumbnail_and_no_note_of_rough_videos(library, tmp_path):
    index(library, quick=True)
    with open_server(None, None) as server, connected(server) as ask:
        first = ask("list_videos")["videos"][0]
        assert first["rough"]
        assert "total" in ask("moments", video=first["id"], query="a dog")
    with Store(None) as store:
        assert searched_videos(store) == []
    assert not (tmp_path / "cache/thumbnails").exists()


def test_a_collection_is_read_and_exported(ask, video, library, out):
    collect("Best", [Cut(video, 1, 2, "a dog"), Cut(video, 3, 3.5)])
    assert ask("list_collections")["collections"] == [{"name": "Best", "cuts": 2, "duration": 1.5}]
    for name in ("a.otio", "a.fcpxml", "a.edl", "a.zip", "犬 ~.mp4", "cuts"):
        assert ask("export", name=name, collection="best") == {"path": str(out / name), "cuts": 2}
        assert (out / name).stat().st_size > 0
    assert len(list((out / "cuts").iterdir())) == 2
    prune([library / "a.mp4"])
    assert [cut["pruned"] for cut in ask("read_collection", name="best")["cuts"]] == [True] * 2
    assert "no longer in the store" in ask.error("export", name="b.edl", collection="best")


def test_nothing_is_written_elsewhere_or_replaced(ask, video, out, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (out / "link").symlink_to(outside)
    (out / "broken.mp4").symlink_to(outside / "new.mp4")
    (out / "taken.edl").write_text("mine")
    (out / "empty").mkdir()
    refusals = {
        "not a plain file name": [
            *("../outside/a.mp4", str(outside / "a.mp4"), "link/a.mp4", "..", ".", "", "a\0.mp4"),
            *("..\\a.mp4", "C:a.mp4", "a.mp4:b", "a.mp4 ", ".hidden", "a\u202e.mp4"),
        ],
        "names a device": ["NUL", "con.mp4", "COM1 .edl", "lpt².a.mp4"],
        "exists already": ["link", "broken.mp4", "taken.edl", "empty"],
        "over the limit": ["犬" * 70 + ".mp4"],
        "must end in": ["a.sh"],
    }
    cuts = [{"video": video, "start": 0, "end": 1}]
    for message, names in refusals.items():
        for name in names:
            assert message in ask.error("export", name=name, cuts=cuts), name
    assert {path.name for path in out.iterdir()} == {"link", "broken.mp4", "taken.edl", "empty"}
    assert files_under(out) | files_under(outside) == {out / "taken.edl": b"mine"}


@pytest.mark.slow
def test_a_refused_export_leaves_nothing(ask, video, out):
    cut = {"video": video, "start": 0, "end": 5}
    collect("many", [Cut(video, 0, 1)] * 101)
    for name in ("a.mp4", "folder"):
        assert "at most 100" in ask.error("export", name=name, cuts=[cut] * 101)
        assert "101 cuts" in ask.error("export", name=name, collection="many")
        assert "700 s with handles" in ask.error("export", name=name, cuts=[cut] * 100, handles=1)
        assert "between 0 and 5 s" in ask.error("export", name=name, cuts=[cut | {"end": 9}])
    assert list(out.iterdir()) == []
    assert ask("export", name="a.otio", collection="many")["cuts"] == 101


def test_cancelling_stops_an_export_and_frees_its_name(ask, video, out, monkeypatch):
    started = threading.Event()

    def endless(*_, progress, **__):
        started.set()
        wait_for(lambda: progress(0.5), seconds=60)

    with monkeypatch.context() as patch:
        patch.setattr(exporting, "export", endless)
        arguments = {"name": "a.mp4", "cuts": [{"video": video, "start": 0, "end": 1}]}
        call = ask.portal.start_task_soon(ask.client.call_tool, "export", arguments)
        assert started.wait(60)
        assert "exists already" in ask.error("export", **arguments)
        call.cancel()
        wait_for(lambda: not list(out.iterdir()), seconds=30)
    assert ask("export", **arguments)["cuts"] == 1
