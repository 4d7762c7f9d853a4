"""Pairing hits with their searches."""

import pytest

from gtpsearch.gtp import InputError
from gtpsearch.integrations.elasticsearch.hits import Api, Exchange, HitReader


@pytest.mark.parametrize("start", ["", "\n"])
def test_msearch_lines_with_blank_headers(start):
    body = f'{start}{{}}\r\n{{"q": "one"}}\r\n\n{{"q": "two"}}\n'.encode()
    exchange = Exchange(Api.MSEARCH, body, {}, {"responses": [{"hits": {"hits": [{}]}}] * 2})
    assert [hit.sentence for hit in HitReader().hits(exchange)] == ["one", "two"]
    with pytest.raises(InputError, match="filter_path"):
        HitReader().hits(Exchange(Api.MSEARCH, body, {}, {"responses": [{}]}))


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"text": "a  dog", "status": "published"}, "a dog"),
        ({"text": ["dog", "sheep"]}, "dog sheep"),
        ({"text": "\0 \n"}, None),
        ({"status": "published"}, None),
    ],
)
def test_a_templates_sentence_is_the_named_parameter(params, expected):
    body = {"id": "stored", "params": params}
    exchange = Exchange(Api.SEARCH_TEMPLATE, body, {}, {"hits": {"hits": [{"_source": {}}]}})
    (hit,) = HitReader("text").hits(exchange)
    assert (hit.sentence, hit.filtered) == (expected, True)
    with pytest.raises(InputError, match="no parameter is named"):
        HitReader().hits(exchange)
