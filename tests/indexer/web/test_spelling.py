"""Which web addresses are one source, and what is kept of them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gtpsearch.indexer.sources.locations import locate, stored_spelling

SIGNATURES = {
    "S3": "X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential=K%2F{0}&X-Amz-Date={0}"
    "&X-Amz-Expires=60&X-Amz-SignedHeaders=host&X-Amz-Security-Token={0}&X-Amz-Signature={0}",
    "old S3": "AWSAccessKeyId={0}&Expires={0}&Signature={0}",
    "CloudFront": "Policy={0}&Signature={0}&Key-Pair-Id={0}",
    "Google": "X-Goog-Date={0}&X-Goog-Signature={0}",
    "Azure": "sv=2024&sp=r&st={0}&se={0}&sr=b&skoid={0}&sig={0}",
    "Akamai": "hdnts=exp={0}~acl=/*~hmac={0}",
    "nginx": "st={0}&e={0}",
    "a token": "token={0}&expires={0}",
}


@pytest.mark.parametrize("signature", SIGNATURES.values(), ids=SIGNATURES)
def test_a_signature_makes_no_other_source(signature):
    old, new = map(signature.format, (1700000000, 1800000000))
    assert stored_spelling(f"https://h/a.mp4?{old}") == "https://h/a.mp4"
    assert locate(f"https://h/watch?id=1&{old}") == locate(f"https://h/watch?{new}&id=1")
    assert locate(f"https://h/watch?id=1&{old}") != locate(f"https://h/watch?id=2&{old}")


@pytest.mark.parametrize(
    "address",
    ["watch?v={}", "a.mp4?versionId={}", "get?token={}", "a.mp4?st=0&e={}", "eyJa.b{}.c/a.m3u8"],
)
def test_what_may_name_the_video_is_kept_as_a_hash(address):
    one, two = (stored_spelling(f"https://h/{address.format(name)}") for name in ("xx", "yy"))
    assert one != two
    assert "xx" not in one


def test_an_unknown_signature_can_be_named(monkeypatch):
    monkeypatch.setenv("GTPSEARCH_SIGNATURE_PARAMS", "Seal, until")
    assert stored_spelling("https://h/a.mp4?seal=1&until=2") == "https://h/a.mp4"


@pytest.mark.parametrize(
    ("address", "spelling"),
    [
        ("HTTPS://Host:443/x/../my vidéo(1).mp4#t=3", "https://host/my%20vid%C3%A9o(1).mp4"),
        ("https://host/my%20vid%c3%a9o%281%29.mp4", "https://host/my%20vid%C3%A9o(1).mp4"),
        ("https://me:secret@host/a+b%2b%2f.mp4", "https://host/a+b%2B%2F.mp4"),
        ("https://host/exp=1~acl=%2f*~hmac=secret/a.m3u8", "https://host/-/a.m3u8"),
        ("https://host/a.mp4;jsessionid=secret", "https://host/a.mp4"),
        ("s3://bucket/a b.mp4", "s3://bucket/a b.mp4"),
    ],
)
def test_spellings(address, spelling):
    assert stored_spelling(address) == spelling


@given(st.text("ab/.%2?#&=@:[ \0é\ud800"))
def test_a_spelling_can_be_given_back(rest):
    spelling = stored_spelling(f"https://host/{rest}")
    assert str(locate(spelling)) == spelling
