"""The key that a hit gains, with its URLs."""

import math
from urllib.parse import urlsplit

from gtpsearch.gtp.errors import InputError
from gtpsearch.integrations.elasticsearch.hits import Json
from gtpsearch.integrations.http.thumbnails.picks import Wanted, described
from gtpsearch.integrations.http.thumbnails.signing import DEFERRED, UrlSigner
from gtpsearch.query.render.thumbnails import Thumbnail
from gtpsearch.query.result import Result

_DEFERRED_FORMATS = {"url": "mp4", "poster": "jpg", "details": "json"}


class Links:
    """Without `seconds`, the URLs never expire."""

    def __init__(self, public_url: str, seconds: int | None) -> None:
        parts = urlsplit(public_url)
        if parts.scheme not in ("http", "https", "") or not (parts.netloc or public_url[:1] == "/"):
            raise InputError(
                f"The public URL {public_url!r} must start with http://, https:// or /."
            )
        if seconds is not None and not 0 < seconds < math.inf:
            raise InputError(f"The URL's life is {seconds} s; it must be more than 0.")
        self._base, self._seconds = public_url.rstrip("/"), seconds

    def picked(self, signer: UrlSigner, result: Result, sentence: str | None) -> Json:
        return {
            "url": self._url(signer, Thumbnail.of(result).name, "mp4"),
            "poster": self._url(signer, Thumbnail.of(result, "poster").name, "jpg"),
            **described(result, sentence),
        }

    def deferred(self, signer: UrlSigner, wanted: Wanted) -> Json:
        name = f"{wanted.video.id}{DEFERRED}{signer.sealed(wanted.sentence)}"
        return {key: self._url(signer, name, format) for key, format in _DEFERRED_FORMATS.items()}

    def _url(self, signer: UrlSigner, name: str, format: str) -> str:
        return self._base + signer.signed_target(name, self._seconds, format)
