"""What a person's choice of clips does to a search, and how it is taken back."""

import pytest

from gtpsearch.indexer import index
from tests.helpers import clock_video, ticks
from tests.integrations.http.test_api import annotate, client_of, search

pytestmark = pytest.mark.usefixtures("computed", "any_store", "made_up_backbone")


@pytest.fixture
def client(tmp_path, computed, any_store):
    index(clock_video(tmp_path / "a.mp4", ticks(9)))
    return client_of()


@pytest.fixture
def video(client):
    return client.get("videos").json()["results"][0]


def shown(client, query="a cat", **more):
    results = search(client, query, all=False, **more)["results"]
    return [([clip["start"] for clip in r["clips"]], r["why"].split(" chose")[0]) for r in results]


def test_it_lifts_the_video_over_the_cut_off_for_that_sentence(client, video):
    assert shown(client) == []
    number = annotate(client, video, "Ann", [6], "A cat.").json()["number"]
    for sentence in ("a cat", "A cat.", "a cat !"):
        assert shown(client, sentence) == [([6], "Ann")], sentence
    (found,) = search(client, "a cat")["results"]
    assert (found["sure"], found["picked_by"]) == (True, ["people"])
    assert shown(client, "a cat runs") == shown(client, min_duration="10") == []
    assert annotate(client, video, "Ann", [2], "a cat").json()["number"] == number
    assert shown(client, "A cat.") == [([2], "Ann")]
    annotate(client, video, "Ann", [4], '"never said"')
    assert shown(client, '"never said"') == [([4], "Ann")]


def test_it_can_be_outvoted_withdrawn_and_removed(client, video):
    def tasks(**asked):
        return [task["query"] for task in client.get("tasks", params=asked).json()]

    annotate(client, video, "Ann", [0], "a cow")
    annotate(client, video, "Bo", [2], "a cat")
    annotate(client, video, "Cy", [2], "a cat")
    task = annotate(client, video, "Ann", [8], "a cat").json()
    assert (task["shown"], shown(client)) == (["Bo", "Cy"], [([2], "Bo and Cy")])
    assert tasks(video=video["id"], query="a cat.") == ["a cat"]
    route = f"tasks/{task['number']}"
    for name in ("bo", "Cy"):
        assert client.delete(f"{route}/annotations", params={"annotator": name}).status_code == 204
    assert shown(client) == [([8], "Ann")]
    client.delete(f"{route}/annotations", params={"annotator": "Ann"})
    assert (shown(client), tasks(), shown(client, "a cow")) == (
        [],
        ["a cow", "a cat"],
        [([0], "Ann")],
    )
    assert client.delete(f"tasks/{task['number'] - 1}").status_code == 204
    assert (shown(client, "a cow"), tasks()) == ([], ["a cat"])
