"""Thumbnail URLs are signed, so only someone who got the hit can fetch its picture."""

import base64
import hmac
import logging
import os
import secrets
import time
from pathlib import Path

from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from gtpsearch.gtp.errors import StoreError
from gtpsearch.gtp.files import replacing
from gtpsearch.indexer.layout import MIN_KEY_CHARACTERS, URL_KEY_NAME
from gtpsearch.indexer.store.database import Postgres
from gtpsearch.indexer.store.reader import Store

THUMBNAILS_PATH = "/_gtp/thumbnails"

DEFERRED = "~"
"""In a name, between a video's id and the sealed sentence for which its clips are to be picked."""

_MAX_SENTENCE_BYTES = 1024  # More than the backbone reads, and well inside servers' limits on URLs.
_PADDING_BYTES = 32

_log = logging.getLogger(__name__)


class UrlSigner:
    """The key is GTPSEARCH_URL_KEY, or else one that is made once and kept in the store."""

    def __init__(self, store: Store) -> None:
        key = os.environ.get("GTPSEARCH_URL_KEY")
        if not key and isinstance(store.database, Postgres):
            _log.warning("Without GTPSEARCH_URL_KEY, other nodes refuse this one's thumbnail URLs.")
        key_file = store.folder / URL_KEY_NAME
        key = key or _kept_key(key_file)
        if len(key) < MIN_KEY_CHARACTERS:
            raise StoreError(
                f"The key for thumbnail URLs has {len(key)} characters, and needs at least "
                f"{MIN_KEY_CHARACTERS}. It is GTPSEARCH_URL_KEY, or {key_file}, which is made "
                "anew if you delete it."
            )
        self._key = os.fsencode(key)
        self._cipher = AESSIV(hmac.digest(self._key, b"sentences", "sha512"))

    def signed_target(self, name: str, seconds: int | None, format: str = "mp4") -> str:
        """It lasts at least `seconds`, and stays the same for a while so that browsers cache.

        With None it lasts for good, and has no query, which many CDNs drop or ignore.
        """
        if seconds is None:
            return f"{THUMBNAILS_PATH}/{self._sign(name, '')}/{name}.{format}"
        step = max(1, seconds // 10)
        expires = str(int((time.time() + seconds) // step + 1) * step)
        query = f"expires={expires}&signature={self._sign(name, expires)}"
        return f"{THUMBNAILS_PATH}/{name}.{format}?{query}"

    def sealed(self, sentence: str | None) -> str:
        """Encrypted, since URLs end up in logs. The same sentence always gives the same text."""
        content = (sentence or "").encode()[:_MAX_SENTENCE_BYTES]
        content += b" " * (_PADDING_BYTES - len(content) % _PADDING_BYTES)
        return base64.urlsafe_b64encode(self._cipher.encrypt(content, None)).decode().rstrip("=")

    def unsealed(self, text: str) -> str | None:
        """Only for a text whose signature has been checked."""
        content = self._cipher.decrypt(base64.urlsafe_b64decode(text + "=="), None)
        return content.decode(errors="ignore").strip() or None

    def is_signed(self, name: str, expires: str, signature: str) -> bool:
        return hmac.compare_digest(self._sign(name, expires).encode(), signature.encode())

    def _sign(self, name: str, expires: str) -> str:
        return hmac.new(self._key, f"{name}\n{expires}".encode(), "sha256").hexdigest()[:32]


def _kept_key(path: Path) -> str:
    try:
        if not path.exists():
            import filelock

            # Of processes that race here, the first wins. FAT and exFAT have no hard links.
            path.parent.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(path.with_suffix(".lock")):
                if not path.exists():
                    with replacing(path) as partial:
                        partial.touch(0o600)
                        partial.write_text(f"{secrets.token_hex(32)}\n")
        return os.fsdecode(path.read_bytes()).strip()
    except OSError as error:
        raise StoreError(
            f"Cannot keep the key for thumbnail URLs at {path}: {error.strerror}. Set "
            "GTPSEARCH_URL_KEY to one secret for all processes instead."
        ) from error
