"""Looking through the library over HTTP, with no sentence."""

import io
import os
import shutil
from datetime import datetime

import pytest
from PIL import Image

from gtpsearch.indexer import index
from gtpsearch.indexer.store.reader import Store
from gtpsearch.integrations.http.access import Token
from tests.helpers import clock_video, srt, ticks, time_shown
from tests.integrations.http.test_api import SECRET, client_of, fetch

pytestmark = pytest.mark.usefixtures("computed", "any_store", "made_up_backbone")

FILES = {
    "Trips/Rome/new": (datetime(2021, 1, 1, 0, 0, 1), 1, (64, 48)),
    "Trips/late": (datetime(2019, 7, 31, 23, 59, 59), 3, (64, 48)),
    "home/Rome/early": (datetime(2019, 7, 1), 1, (320, 180)),
    "old": (datetime(2019, 6, 30, 23, 59, 59), 2, (64, 48)),
}


@pytest.fixture
def client(tmp_path, computed, any_store):
    for number, (name, (date, seconds, size)) in enumerate(sorted(FILES.items())):
        path = clock_video(tmp_path / f"in/{name}.mp4", ticks(seconds), size=size, shade=number * 9)
        os.utime(path, (date.timestamp(),) * 2)
    index(tmp_path / "in")
    return client_of()


def names(client, route="videos", **asked):
    answer = client.get(route, params=asked)
    assert answer.status_code == 200, answer.text
    return " ".join(found["name"].removesuffix(".mp4") for found in answer.json()["results"])


def overview(client, **asked):
    answer = client.get("overview", params=asked).json()
    groups = ([(g["name"], g["videos"]) for g in answer[key]] for key in ("months", "folders"))
    return answer["videos"], *groups


def test_the_newest_come_first_in_pages_with_thumbnails(client):
    assert (names(client, k=3), names(client, k=3, offset=3)) == ("new late early", "old")
    assert names(client, offset=50_000) == ""
    pages = [client.get("videos", params={"k": 3, "offset": n}).json() for n in (0, 3)]
    assert [page["next_offset"] for page in pages] == [3, None]
    (old,) = pages[1]["results"]
    assert datetime.fromisoformat(old["date"]) == FILES["old"][0].astimezone()
    assert old["why"] == "These clips are typical of the video."
    assert fetch(client, old["urls"]["mp4"]).content[4:8] == b"ftyp"


@pytest.mark.slow
def test_filters_alone_list_and_are_read_as_people_type_them(client, tmp_path):
    for route in ("videos", "search"):
        assert names(client, route, since="07/2019", until="July 2019") == "late early"
        assert names(client, route, min_duration="2 seconds", max_duration="1m30s") == "late old"
        assert names(client, route, min_resolution="320x180") == "early"
        assert names(client, route, folder="trips") == "new late"
        assert names(client, route, folder="home/Rome/") == "early"
    assert names(client, "search", query="a dog", all=True, folder="home") == "early"
    for route in ("videos", "search", "overview"):
        for field, typed, message in [
            ("folder", "Rome", f"2 folders have that name. Give one: {tmp_path}"),
            ("folder", "rips", "no file under"),
            ("folder", "a\0b", "no file under"),
            ("since", "04/07/2019", "year first"),
            ("max_duration", "1h30", "such as 90s"),
            ("min_resolution", "sharp", "such as 720p"),
        ]:
            answer = client.get(route, params={field: typed})
            assert (answer.status_code, answer.json()["field"]) == (422, field)
            assert message in answer.json()["detail"]
    answer = client.get("search", params={"since": "2019", "not": "a cat"})
    assert '"not" cannot stand alone' in answer.json()["detail"]


@pytest.mark.slow
def test_months_and_folders_count_what_a_click_then_lists(client, tmp_path):
    months = [("2021-01", 1), ("2019-07", 2), ("2019-06", 1)]
    assert overview(client) == (4, months, [("in", 4)])
    assert overview(client, folder="in") == (4, months, [("home", 1), ("Trips", 2)])
    assert overview(client, folder="in", until="2019-06") == (1, months, [])
    assert overview(client, folder="Trips") == (2, [("2021-01", 1), ("2019-07", 1)], [("Rome", 1)])
    trail = client.get("overview", params={"folder": "Trips/Rome"}).json()["trail"]
    assert trail == [str(tmp_path / name) for name in ("in", "in/Trips", "in/Trips/Rome")]

    shutil.copy2(tmp_path / "in/Trips/late.mp4", tmp_path / "in/Trips/same-month.mp4")
    os.utime(shutil.copy(tmp_path / "in/old.mp4", tmp_path / "in/home/copy.mp4"), (1.61e9,) * 2)
    index(tmp_path / "in/home")
    index(tmp_path / "in/Trips")
    assert overview(client) == (4, [("2021-01", 2), *months[1:]], [("in", 4)])
    assert overview(client, folder="in")[2] == [("home", 2), ("Trips", 2)]
    assert names(client) == "new late early copy"
    assert len(names(client, since="2021-01", until="2021-01").split()) == 2


@pytest.mark.slow
def test_a_videos_details_transcript_and_changed_file(client, tmp_path):
    (tmp_path / "in/old.en.srt").write_text(srt((1.5, 2, "Second"), (0, 1, "First")))
    index(tmp_path / "in")
    first, *_, old = (f"videos/{one['id']}" for one in client.get("videos").json()["results"])
    assert client.get(f"{first}/transcript").json() == {"tracks": [], "lines": []}
    said = client.get(f"{old}/transcript").json()
    assert said["tracks"] == ["old.en.srt"]
    assert [(line["text"], line["start"]) for line in said["lines"]] == [
        ("First", 0),
        ("Second", 1.5),
    ]
    assert "no track 1" in client.get(f"{old}/transcript", params={"track": 1}).json()["detail"]
    before = client.get(old).json()
    facts = {"width": 64, "height": 48, "fps": 10, "has_sound": False, "changed": False}
    assert facts.items() <= before.items()
    frames = [client.get(f"{old}/frames/{at}") for at in (1.5, 2.5, -1, "nan")]
    assert [frame.status_code for frame in frames] == [200, 404, 404, 404]
    assert time_shown(Image.open(io.BytesIO(frames[0].content))) == pytest.approx(1.5, abs=0.2)
    (tmp_path / "in/old.mp4").touch()
    assert client.get(old).json() == before | {"changed": True, "source": None}


@pytest.mark.embedded
def test_before_there_is_a_store(tmp_path, monkeypatch):
    monkeypatch.setenv("GTPSEARCH_STORE", str(place := tmp_path / "my store"))
    client = client_of()
    assert (names(client), overview(client)) == ("", (0, [], []))
    assert client.get("collections").json() == []
    assert client.get("status").json()["index_command"].endswith(f" --store '{place}'")


def test_the_index_command_names_this_store_without_its_credentials(client):
    with Store(None) as store:
        command = client.get("status").json()["index_command"]
        assert command == f"gtpsearch index ~/Videos --store {store.database.name}"
    assert "@" not in command


@pytest.mark.embedded
def test_signing_out():
    guarded = client_of(Token(SECRET))
    guarded.post("session", json={"token": SECRET})
    assert guarded.get("status").json()["needs_token"]
    assert guarded.delete("session").status_code == 204
    assert guarded.get("status").status_code == 401
