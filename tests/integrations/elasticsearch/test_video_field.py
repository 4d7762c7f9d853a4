"""Finding the video that a hit stands for."""

import pytest

from gtpsearch.indexer import index
from gtpsearch.indexer.store.reader import Store
from gtpsearch.integrations.elasticsearch.hits import Hit
from gtpsearch.integrations.elasticsearch.outcomes import Plain
from gtpsearch.integrations.elasticsearch.path_map import PathMap
from gtpsearch.integrations.elasticsearch.video_field import VideoField
from tests.helpers import clock_video, ticks, write_json_lines

NAMES = ["a.mp4", "my video.mp4", "50%20.mp4", "50 .mp4", "why?.mp4", "café+.mp4"]


@pytest.fixture
def store(tmp_path, computed):
    for shade, name in enumerate(NAMES):
        clock_video(tmp_path / "v" / name, ticks(1), shade=40 * shade)
    rows = [{"id": 7, "url": "v/a.mp4"}, {"id": "asset/8", "url": "v/my video.mp4"}]
    write_json_lines(tmp_path / "manifest.jsonl", rows)
    index(tmp_path / "v", manifest=tmp_path / "manifest.jsonl")
    with Store(None) as store:
        yield store


def found(store, name, hits, path_map=None, lookup=None):
    """The name of each hit's file, or why it has none."""
    hits = [hit if isinstance(hit, Hit) else Hit(hit, None, False) for hit in hits]
    sought = VideoField(name, PathMap(path_map or {})).seek(hits, store, lookup)
    return [s.found if isinstance(s.found, Plain) else store.path_of(s.found).name for s in sought]


def test_the_shapes_of_a_field(store, tmp_path):
    path = f"{tmp_path}/v/a.mp4"
    hits = [
        {"_source": {"file": {"path": path}}},
        {"_source": {"file.path2": f"{tmp_path}/v/my video.mp4", "file.path": path}},
        {"_source": {"file": [{"path": None}, {"path": ["a.mp4", "\ud800", f"{path}/../a.mp4"]}]}},
        {"fields": {"file.path": [path]}},
    ]
    assert found(store, "file.path", hits) == ["a.mp4"] * 4


def test_addresses_as_web_sites_write_them(store, tmp_path):
    expected = {
        "https://cdn.example/my%20media/a.mp4?v=3": "a.mp4",
        "https://cdn.example/my media/a.mp4#t=10": "a.mp4",
        "https://cdn.example/my%20media/my%20video.mp4?next=/a.mp4": "my video.mp4",
        "https://cdn.example/my+media/my+video.mp4": "my video.mp4",
        "https://cdn.example/my%20media/caf%C3%A9+.mp4": "café+.mp4",
        "https://cdn.example/my%20media/why%3F.mp4?v=3": "why?.mp4",
        "why?.mp4": "why?.mp4",
        "50%20.mp4": "50%20.mp4",
        "50%2520.mp4": "50%20.mp4",
        "https://other.example/a.mp4": Plain.NOT_INDEXED,
        "a%00.mp4": Plain.NOT_INDEXED,
        "http://[": Plain.NOT_INDEXED,
    }
    path_map = dict.fromkeys(["https://cdn.example/my%20media", ""], tmp_path / "v")
    hits = [{"_id": value} for value in expected]
    assert dict(zip(expected, found(store, "_id", hits, path_map), strict=True)) == expected


def test_a_manifests_id_counts_only_in_the_named_field(store):
    hits = [{"_id": "asset/8", "_source": {"asset": 7}}, {"_id": "7", "_source": {"asset": 9}}]
    assert found(store, "asset", hits) == ["a.mp4", Plain.NOT_INDEXED]
    assert found(store, "_id", hits) == ["my video.mp4", "a.mp4"]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("s3://media/a.mp4", "/m/a.mp4"),
        ("s3://media/old/a.mp4", "/old/a.mp4"),
        ("s3://media2/a.mp4", "s3://media2/a.mp4"),
        (r"D:\Video\x\a.mp4", "/d/x/a.mp4"),
        ("x/a.mp4", "/rest/x/a.mp4"),
        ("/data2/a.mp4", "/data2/a.mp4"),
    ],
)
def test_the_longest_whole_prefix_is_mapped(value, expected):
    folders = {"s3://media": "/m", "s3://media/old/": "/old", "D:\\Video": "/d", "/data": "/x"}
    assert PathMap(folders | {"": "/rest"}).paths(value)[0] == expected


def test_a_web_address_loses_its_query_only_if_its_path_names_a_video():
    paths = PathMap({}).paths
    assert paths("https://cdn.example/a.mp4?Expires=1&Signature=x") == ["https://cdn.example/a.mp4"]
    assert paths("https://cdn.example/a.mp4?v=3")[1:] == ["https://cdn.example/a.mp4"]
    (first,), (second,) = (paths(f"https://cdn.example/watch?id={number}") for number in (1, 2))
    assert len({first, second, "https://cdn.example/watch"}) == 3


@pytest.mark.slow
def test_only_filtered_hits_are_looked_up_and_a_failure_spares_the_others(store, tmp_path):
    asked = []

    def lookup(index, body):
        asked.append(body["query"]["ids"]["values"])
        raise PermissionError

    hits = [
        Hit(
            {"_index": "i", "_id": "video", "_source": {"path": f"{tmp_path}/v/a.mp4"}}, None, True
        ),
        Hit({"_index": "i", "_id": "photo", "_source": {}}, None, False),
        Hit({"_index": "i", "_id": "filtered"}, None, True),
    ]
    assert found(store, "path", hits, None, lookup) == ["a.mp4", Plain.NO_FIELD, Plain.FILTERED_OUT]
    assert asked == [["filtered"]]
