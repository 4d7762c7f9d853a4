"""The one spelling of a web address that may be kept or shown. It holds nothing of a signature.

No text of a query is kept, since any of it may be secret. What is not known to be part of a
signature may name the video, and is kept as a hash: https://host/watch#q=0123456789abcdef0123.
"""

import hashlib
import os
import posixpath
import re
from typing import NamedTuple
from urllib.parse import quote, unquote, unquote_plus

from gtpsearch.gtp.files import VIDEO_SUFFIXES

PLAYLIST_SUFFIXES = frozenset({".m3u8", ".m3u"})
WEB_VIDEO_SUFFIXES = VIDEO_SUFFIXES | PLAYLIST_SUFFIXES

_PARTS = re.compile(r"(https?)://(?:[^/?#]*@)?([^/?#]*)([^?#]*)\??([^#]*)#?(.*)", re.I | re.S)
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}
_TAG = re.compile(r"q=[0-9a-f]{20}")
# Servers take these alike, escaped or not. That does not hold for a plus, a semicolon or a slash.
_PLAIN = "!$&'()*,:=@"

# Of S3 and its likes, CloudFront, Google, Azure, Akamai, Alibaba, Tencent, Wowza and Bunny.
_SIGNS = re.compile(
    r"(x-(amz|goog|oss|obs|tos|cos|bce)|q|response)-.*|wowzatoken.*|hdn(ts|tl|ea)|__(token|gda)__"
    r"|(.*[-_])?(sig|sign|signature|hmac|policy|expires?|expiry|expiration|exp|nonce|credential)"
    r"|(aws|oss)?accesskeyid|googleaccessid|key-pair-id|keyname|urlprefix|hash-algorithm"
    r"|auth[-_]?key|authorization|(access|auth|security|bcdn)[-_]?token|api[-_]?key|token_\w+"
    r"|(tx|ws)(secret|time)|valid(from|to)|jsessionid"
)
# In /download?token=..., one of these is all that names the video.
_MAY_SIGN = re.compile(r"token|jwt|auth|secret|secure|verify")
# These are of a signature only beside a sure part of one. The first row is Azure's.
_BESIDE = {
    "sig": re.compile(r"s(v|s|rt|r|p|t|e|ip|pr|i|dd|es|cid|k\w+|\w+oid|dutid)|rsc[cdelt]"),
    "sign": re.compile(r"t|us"),
}
# nginx's secure_link, and the CDNs that copy it: a hash beside a time.
_HASHES, _TIMES = {"md5", "st", "h", "hash", "token"}, {"expires", "e", "validto"}
_SIGNED_FOLDER = re.compile(r"(^|[~&,])(hmac|(bcdn_|__)?token(__)?|sig|signature|hdn\w\w)=", re.I)
_JWT = re.compile(r"eyJ[\w-]+\.[\w-]+\.[\w-]+")
_SESSION = re.compile(r";jsessionid=[^/]*", re.I)


class Spelling(NamedTuple):
    """It `is_whole` if nothing was left out that the server may need."""

    origin: str
    path: str
    tag: str
    is_whole: bool

    def __str__(self) -> str:
        return f"{self.origin}{self.path}{'#' * bool(self.tag)}{self.tag}"


def is_web(text: str) -> bool:
    return text[:8].lower().startswith(("http://", "https://"))


def spell(url: str) -> Spelling:
    """Of any text that `is_web`. A spelling is its own spelling."""
    found = _PARTS.fullmatch(url.strip().encode(errors="backslashreplace").decode())
    assert found is not None
    scheme, host, path, query, fragment = found.groups()
    origin = f"{scheme}://{host.removesuffix(_DEFAULT_PORTS[scheme.lower()])}".lower()
    steps = _steps(path)
    kept = "".join(f"/{_unsigned(step)}" for step in steps).rstrip("/")
    names_video = posixpath.splitext(kept)[1].lower() in WEB_VIDEO_SUFFIXES
    if naming := _naming(query, names_video):
        tag = f"q={_digest(repr(naming))}"
    else:
        tag = fragment if _TAG.fullmatch(fragment) else ""
    return Spelling(origin, kept, tag, not (query or tag) and kept == "/".join(["", *steps]))


def _steps(path: str) -> list[str]:
    def plain(escape: re.Match[str]) -> str:
        character = unquote(escape[0], "latin-1")
        return character if quote(character, _PLAIN) == character else escape[0].upper()

    escaped = quote(re.sub("%(?![0-9A-Fa-f]{2})", "%25", path), f"{_PLAIN}%/+;")
    steps: list[str] = []
    for step in re.sub("%..", plain, escaped).split("/")[1:]:
        if step == "..":
            del steps[-1:]
        elif step != ".":
            steps.append(step)
    return steps


def _unsigned(step: str) -> str:
    """Some CDNs put the signature in the path, where a playlist's segments inherit it."""
    if _SIGNED_FOLDER.search(step):
        return "-"
    return _JWT.sub(lambda token: _digest(token[0]), _SESSION.sub("", step))


def _naming(query: str, path_names_video: bool) -> list[tuple[str, str]]:
    """The parameters that may tell one video from another."""
    pairs = [
        (unquote_plus(name, "latin-1").lower(), unquote_plus(value, "latin-1"))
        for name, _, value in (part.partition("=") for part in query.split("&") if part)
    ]
    names = {name for name, _ in pairs}
    signing = {name for name in names if _SIGNS.fullmatch(name)}
    signing.update(
        os.environ.get("GTPSEARCH_SIGNATURE_PARAMS", "").lower().replace(",", " ").split()
    )
    for sure in names & _BESIDE.keys():
        signing.update(filter(_BESIDE[sure].fullmatch, names))
    doubtful = set(filter(_MAY_SIGN.fullmatch, names))
    times = {name for name, value in pairs if name in _TIMES and re.fullmatch(r"\d{10,}", value)}
    if times and names & _HASHES:
        signing |= times
        doubtful |= _HASHES
    if path_names_video or names - signing - doubtful:
        signing |= doubtful
    return sorted(pair for pair in pairs if pair[0] not in signing)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]
