"""Reading the sentence from a request."""

import base64
import inspect
import re
from pathlib import Path

import httpx
import pytest
from elasticsearch import dsl
from elasticsearch.dsl import Q, types
from hypothesis import given, settings
from hypothesis import strategies as st
from opensearch.protobufs.schemas.common_pb2 import QueryContainer
from opensearchpy.helpers import query as opensearch_dsl

from gtpsearch.gtp.text import MAX_SENTENCE_CHARACTERS, clean_sentence
from gtpsearch.integrations.elasticsearch.sentence import sentence_of
from gtpsearch.integrations.elasticsearch.sentence.language import LANGUAGE
from gtpsearch.integrations.elasticsearch.sentence.reader import MAX_VISITS
from tests.integrations.elasticsearch.searches import (
    CAT,
    DOG,
    EMBED_DOG,
    EXAMPLES,
    FRONT_ENDS,
    MAPPING,
    NEVER_RUN,
    PUBLISHED,
    QUERIES_THAT_LIMIT,
    QUERIES_THAT_RANK,
    STANDARD,
    VECTOR,
    wrapped,
)

MANUAL = (Path(__file__).parents[3] / "docs/sentence.md").read_text()
KNN = {"knn": VECTOR}
GENRE, UNKNOWN_FIELD = {"match": {"genre": "comedy"}}, {"match": {"beschreibung": "a dog"}}
COSINE = {"source": "cosineSimilarity(params.v, 'embedding')", "params": {"v": [0.1, 0.2]}}


def search(**clauses):
    return {"query": {"bool": clauses}}


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_type(name):
    request, sentence = EXAMPLES[name]
    assert sentence_of(request) == sentence


def test_each_decision_has_an_example_and_is_in_the_manual():
    decided = {f"{section}/{name}" for section, names in LANGUAGE.items() for name in names}
    assert decided == set(EXAMPLES)
    assert {name.split("/")[1] for name in decided} <= set(re.findall(r"\w+", MANUAL))


def test_each_type_that_the_clients_know_has_a_decision():
    def keys(container):
        return set(inspect.signature(container).parameters) - {"kwargs"}

    queries = {*dsl.query.Query._classes, *opensearch_dsl.Query._classes, *keys(types.SpanQuery)}
    queries |= set(QueryContainer.DESCRIPTOR.fields_by_name)
    assert queries - set(LANGUAGE["query"]) == set()
    assert keys(types.IntervalsContainer) == set(LANGUAGE["interval"])
    assert keys(types.QueryVectorBuilder) == set(LANGUAGE["builder"])


@pytest.mark.slow
def test_a_real_server_accepts_the_example_of_each_type_that_it_knows(server):
    def accepts(request):
        return httpx.post(f"{server}/language/_search", json=request, timeout=60).is_success

    mappings = {"mappings": {"properties": MAPPING}}
    httpx.put(f"{server}/language", json=mappings, timeout=60).raise_for_status()
    try:
        refused = {name for name, (request, _) in EXAMPLES.items() if not accepts(request)}
        assert [name for name, request in FRONT_ENDS.items() if not accepts(request)] == []
    finally:
        httpx.delete(f"{server}/language", timeout=60)
    assert refused == NEVER_RUN


@pytest.mark.parametrize("name", FRONT_ENDS)
def test_front_ends(name):
    assert sentence_of(FRONT_ENDS[name]) == "a dog"


@pytest.mark.parametrize(
    "query",
    [
        {"match": {"must_not": "a dog"}},
        {"multi_match": {"query": "a dog", "fields": ["title"]}},
        {"bool": {"must": DOG, "filter": PUBLISHED}},
        {"bool": {"must": [DOG, PUBLISHED, GENRE]}},
        {"bool": {"must": [UNKNOWN_FIELD, PUBLISHED], "filter": CAT}},
        {"bool": {"must": [DOG, KNN]}},
        {"bool": {"should": [UNKNOWN_FIELD, KNN]}},
        {"bool": {"filter": [DOG, KNN, {"term": {"title": "cat"}}]}},
        {
            "bool": {
                "should": [{"match": {"text": "Dog"}}, DOG, {"match_phrase": {"text": "a dog"}}]
            }
        },
        {"bool": {"must": DOG, "should": {"bool": {"must_not": {"bool": {"must": CAT}}}}}},
        {"bool": {"must": [DOG, {"new_type": {"query": CAT}}]}},
        {"function_score": {"query": {"nested": {"query": DOG}}, "functions": [{"filter": CAT}]}},
        {"script_score": {"query": UNKNOWN_FIELD, "script": {"params": {"weight": 2}}}},
        {"boosting": {"positive": {"dis_max": {"queries": [DOG]}}, "negative": CAT}},
        Q("match", title="a dog") & ~Q("match", title="cat"),
        {"match": {"title": types.MatchQuery(query="a dog")}},
        opensearch_dsl.Q("match", title="a dog"),
    ],
)
def test_the_sentence_of_a_query(query):
    request = {"query": query, "post_filter": CAT, "aggs": {"a": {"filter": CAT}}}
    assert sentence_of(request) == "a dog"


def test_different_texts_are_joined_in_their_order():
    request = search(must=[DOG, {"match": {"description": "herds  the sheep"}}, DOG])
    assert sentence_of(request) == "a dog herds the sheep"


@pytest.mark.parametrize("name", ["rrf", "linear"])
def test_retrievers_with_weights(name):
    entries = [{"retriever": part, "weight": 2, "normalizer": "minmax"} for part in (KNN, STANDARD)]
    assert sentence_of({"retriever": {name: {"retrievers": entries}}}) == "a dog"


@pytest.mark.parametrize(
    "request_",
    [
        {},
        {"q": "*:*"},
        {"query": {"multi_match": {"query": "*"}}},
        {"query": {"match": {"year": 2020}}},
        {"query": {"match": {"title": " \0"}}},
        {"query": {"new_type": {"query": "a dog"}}},
        {"query": {"prefix": {"path": "videos"}}},
        {"query": {"wrapper": {"query": "not base64"}}},
        {"query": {"wrapper": {"query": base64.b64encode(b"[" * 100_000).decode()}}},
        {"retriever": {"new_type": {"retriever": STANDARD}}},
        search(must_not=DOG),
    ],
)
def test_requests_without_a_sentence(request_):
    assert sentence_of(request_) is None


@pytest.mark.parametrize(
    "request_",
    [
        {"knn": {**VECTOR, "filter": DOG}},
        {"query": {"knn": {"embedding": {"vector": [0.1], "filter": DOG}}}},
        {"query": {"neural": {"embedding": {"query_image": "Y2F0", "filter": DOG}}}},
        {"query": {"hybrid": {"queries": [{"match_all": {}}], "filter": DOG}}},
        {"retriever": {"knn": {**VECTOR, "filter": DOG}}},
        {"retriever": {"standard": {"filter": DOG}}},
        {"q": "status:published"},
        {"q": 'status:(published OR draft) channel:"Cat News" genre:comedy'},
        {"q": "published", "df": "status"},
        {"query": PUBLISHED},
        {"query": {"constant_score": {"filter": GENRE}}},
        {"query": {"multi_match": {"query": "published", "fields": ["status", "review.state"]}}},
        search(filter={"query_string": {"query": "comedy*", "fields": ["genre"]}}),
        {**KNN, "q": "status:published"},
        {**KNN, "q": "title:dog"},
        {**KNN, **search(must=PUBLISHED)},
        {**KNN, **search(filter=DOG)},
        search(must=[KNN, PUBLISHED, GENRE]),
        search(must={"more_like_this": {"like": {"_id": "1"}}}, filter=DOG),
        search(must={"new_type": {}}, filter=DOG),
        {"query": {"script_score": {"query": GENRE, "script": COSINE}}},
        {"query": {"function_score": {"query": GENRE, "script_score": {"script": COSINE}}}},
        {"query": {"function_score": {**search(filter=DOG), "random_score": {}}}},
    ],
)
def test_a_filter_does_not_pass_for_the_sentence(request_):
    assert sentence_of(request_) is None


@pytest.mark.parametrize("name", QUERIES_THAT_RANK | QUERIES_THAT_LIMIT)
def test_a_search_box_in_a_filter_counts_unless_something_ranks(name):
    beside = {name: (QUERIES_THAT_RANK | QUERIES_THAT_LIMIT)[name]}
    expected = None if name in QUERIES_THAT_RANK else "a dog"
    assert sentence_of(search(must=beside, filter=DOG)) == expected


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("title title.english^2 videoTitle TITLE scenes.captions text_en content * meta.*", "dog"),
        ("status caption_language content_type content.studio context subtitles.url", None),
    ],
)
def test_a_filter_counts_on_a_field_whose_name_says_prose(fields, expected):
    for field in fields.split():
        request = search(filter={"multi_match": {"query": "dog", "fields": [field]}})
        assert sentence_of(request) == expected, field


@pytest.mark.parametrize(
    ("main", "expected"), [({"match": {"genre": "cat"}}, "cat"), (CAT, "cat"), (KNN, "a dog")]
)
def test_a_rerankers_text_counts_only_where_the_search_has_none(main, expected):
    retriever = {"retriever": {"standard": {"query": main}}}
    rescore = {"rescore": {"query": {"rescore_query": DOG}}}
    for request in (
        {"query": main, **rescore},
        {"query": main, "ext": {"rerank": {"query_context": {"query_text": "a dog"}}}},
        {"retriever": {"rescorer": retriever | rescore}},
        {"retriever": {"text_similarity_reranker": {**retriever, "inference_text": "a dog"}}},
        {"retriever": {"diversify": {**retriever, "query_vector_builder": EMBED_DOG}}},
    ):
        assert sentence_of(request) == expected, request


@pytest.mark.parametrize(
    ("q", "expected"),
    [
        ('title:"shepherd dog"~2 AND (sheep^2 OR goat*)', "shepherd dog sheep goat"),
        ('dog -cat NOT "red fox" !title:(bird OR (fish frog)) runs', "dog runs"),
        ("dog AND NOT title:cat", "dog"),
        ("dog AND status:published AND year:(2020 OR 2021)", "dog"),
        ('dog status:(published OR draft) channel : "Cat News"', "dog"),
        ("title:dog", "dog"),
        ("title:dog OR description:dog status:published", "dog"),
        ("dog title:cat", "dog"),
        ("dog year:2020 date:[2020 TO 2021] size:>10 _exists_:title tag:/c.t/", "dog"),
        ("a close-up of 2 dogs - at night", "a close-up of 2 dogs at night"),
        (r'rock\&roll "unclosed ) quote', "rock&roll unclosed ) quote"),
        ("NOTHING ORDERS 犬", "NOTHING ORDERS 犬"),
    ],
)
def test_query_string_syntax(q, expected):
    assert sentence_of({"q": q, "query": CAT}) == expected


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("simple_query_string", 'NOT now: "a dog"~2 | sheep* -(cat fox)', "NOT now: a dog sheep"),
        ("kql", "title: big dog and status: in review", "big dog"),
        ("kql", "not red fox AND dog and year >= 2020 and note: *", "dog"),
        ("kql", 'scenes:{ caption: "a dog" and kind: wide } or not (cat or fox)', "a dog"),
    ],
)
def test_other_syntaxes(name, text, expected):
    assert sentence_of({"query": {name: {"query": text}}}) == expected


def test_a_huge_request_is_read_only_in_part():
    class Counted:
        reads = 0

        def to_dict(self):
            self.reads += 1
            return PUBLISHED

    clause = Counted()
    assert sentence_of(search(must=DOG, should=[clause] * 1_000_000)) == "a dog"
    assert 0 < clause.reads < MAX_VISITS
    # The part that is not read may hold a vector.
    assert sentence_of(search(filter=[DOG, *[clause] * 1_000_000])) is None


def test_long_texts_are_cut():
    texts = [{"match": {"title": f"{number} dogs " * 100_000}} for number in range(3)]
    assert 0 <= MAX_SENTENCE_CHARACTERS - len(sentence_of(search(should=texts))) <= 1


@pytest.mark.parametrize(("depth", "expected"), [(30, "a dog"), (5000, None)])
def test_deep_requests(depth, expected):
    query = {"wrapper": wrapped(DOG)}
    for _ in range(depth):
        query = {"bool": {"must": [query]}}
    assert sentence_of({"query": query}) == expected


KEYS = st.sampled_from(["query", "must", "filter", "title", "fields", "match", "params", "script"])
TEXTS = st.text('ad :"()[]{}\\-*/<\0\ud800', max_size=12)
JSON = st.recursive(
    st.none() | st.integers() | TEXTS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@pytest.mark.slow
@settings(max_examples=100)
@given(JSON, TEXTS)
def test_any_body_of_any_type_gives_a_usable_sentence_or_none(junk, text):
    for body in (junk, {"query": text}):
        requests = [{name: body} for name in [*LANGUAGE["search"], "q"]]
        for part in ("query", "retriever"):
            requests += [{part: {name: body}} for name in LANGUAGE[part]]
        for request in requests:
            sentence = sentence_of(request)
            assert sentence is None or clean_sentence(sentence)
