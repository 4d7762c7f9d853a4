"""Reading the sentence from a request, and the video from a hit."""

import pytest
from elasticsearch.dsl import Q

from gtpsearch.gtp import InputError
from gtpsearch.integrations.elasticsearch.hits import Api, Exchange, Hit, HitReader
from gtpsearch.integrations.elasticsearch.sentence import sentence_of
from gtpsearch.integrations.elasticsearch.video_field import VideoField

DOG, CAT = {"match": {"title": "a dog"}}, {"match": {"title": "cat"}}


@pytest.mark.parametrize(
    "query",
    [
        DOG,
        {"match": {"title": {"query": "a dog", "operator": "and"}}},
        {"match": {"must_not": "a dog"}},
        {"match_phrase": {"title": "a dog"}},
        {"multi_match": {"query": "a dog", "fields": ["title"]}},
        {"query_string": {"query": "a dog"}},
        {"simple_query_string": {"query": "a + dog -cat"}},
        {"bool": {"must": [DOG], "must_not": [CAT]}},
        {"bool": {"must": DOG, "filter": {"match": {"status": "published"}}}},
        {"bool": {"filter": [DOG, {"term": {"title": "cat"}}]}},
        {
            "bool": {
                "should": [{"match": {"tags": "Dog"}}, DOG, {"match_phrase": {"text": "a dog"}}]
            }
        },
        {"bool": {"must": DOG, "should": {"bool": {"must_not": {"bool": {"must": CAT}}}}}},
        {"function_score": {"query": {"nested": {"query": DOG}}, "functions": [{"filter": CAT}]}},
        {"boosting": {"positive": {"dis_max": {"queries": [DOG]}}, "negative": CAT}},
        {"constant_score": {"filter": DOG}},
        Q("match", title="a dog") & ~Q("match", title="cat"),
    ],
)
def test_the_sentence_of_a_query(query):
    assert (
        sentence_of({"query": query, "post_filter": CAT, "aggs": {"a": {"filter": CAT}}}) == "a dog"
    )


@pytest.mark.parametrize(
    "request_",
    [
        {},
        {"q": "*:*"},
        {"query": {"match_all": {}}},
        {"query": {"match": {"year": 2020}}},
        {"query": {"bool": {"must_not": DOG}}},
        {"query": {"match": {"title": " "}}},
    ],
)
def test_requests_without_a_sentence(request_):
    assert sentence_of(request_) is None


@pytest.mark.parametrize(
    ("q", "expected"),
    [
        ('title:"shepherd dog"~2 AND (sheep^2 OR goat*)', "shepherd dog sheep goat"),
        ('dog -cat NOT "red fox" !title:(bird OR (fish frog)) runs', "dog runs"),
        ("dog AND NOT title:cat", "dog"),
        ("dog AND status:published AND year:(2020 OR 2021)", "dog"),
        ("title:dog", "dog"),
        ("dog year:2020 date:[2020 TO 2021] size:>10 _exists_:title tag:/c.t/", "dog"),
        ("a close-up of 2 dogs - at night", "a close-up of 2 dogs at night"),
        (r'rock\&roll "unclosed ) quote', "rock&roll unclosed ) quote"),
        ("NOTHING ORDERS 犬", "NOTHING ORDERS 犬"),
    ],
)
def test_query_string_syntax(q, expected):
    assert sentence_of({"q": q, "query": CAT}) == expected


@pytest.mark.parametrize("start", ["", "\n"])
def test_msearch_lines_with_blank_headers(start):
    body = f'{start}{{}}\r\n{{"q": "one"}}\r\n\n{{"q": "two"}}\n'.encode()
    exchange = Exchange(Api.MSEARCH, body, {}, {"responses": [{"hits": {"hits": [{}]}}] * 2})
    assert [hit.sentence for hit in HitReader().hits(exchange)] == ["one", "two"]
    with pytest.raises(InputError, match="filter_path"):
        HitReader().hits(Exchange(Api.MSEARCH, body, {}, {"responses": [{}]}))


@pytest.mark.parametrize(
    "hit",
    [
        {"_source": {"file": {"path": "/v/a.mp4"}}},
        {"_source": {"file.path": "/v/a.mp4", "file.path2": "/v/b.mp4"}},
        {"_source": {"file": [{"path": None}, {"path": ["/v/x/../a.mp4", "relative.mp4", 7]}]}},
        {"fields": {"file.path": ["/v/a.mp4"]}},
    ],
)
def test_the_video_field(hit):
    assert VideoField("file.path", {}).paths(hit) == ["/v/a.mp4"]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("s3://media/a.mp4", "/m/a.mp4"),
        ("s3://media/old/a.mp4", "/old/a.mp4"),
        (r"D:\Video\x\a.mp4", "/d/x/a.mp4"),
        ("x/a.mp4", "/rest/x/a.mp4"),
        ("/data2/a.mp4", "/data2/a.mp4"),
    ],
)
def test_the_longest_whole_prefix_is_mapped(value, expected):
    path_map = {
        "s3://media": "/m",
        "s3://media/old/": "/old",
        "D:\\Video": "/d",
        "/data": "/x",
        "": "/rest",
    }
    assert VideoField("_id", path_map).paths({"_id": value}) == [expected]


def test_only_filtered_hits_are_looked_up_and_a_failure_spares_the_others(caplog):
    asked = []

    def lookup(index, body):
        asked.append(body["query"]["ids"]["values"])
        raise PermissionError

    hits = [
        Hit({"_index": "i", "_id": "video", "_source": {"path": "/a.mp4"}}, None, True),
        Hit({"_index": "i", "_id": "photo", "_source": {}}, None, False),
        Hit({"_index": "i", "_id": "filtered"}, None, True),
    ]
    assert VideoField("path", {}).paths_of(hits, lookup) == [["/a.mp4"], [], []]
    assert asked == [["filtered"]]
    assert "PermissionError" in caplog.text
