"""Requests that go only where the user allows. Their errors are OSErrors, and quote no address."""

import errno
import fnmatch
import logging
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from contextvars import ContextVar
from functools import cache
from http.client import responses
from urllib.parse import unquote

import httpx

from gtpsearch.indexer.sources.web.reach import Reach
from gtpsearch.indexer.sources.web.spelling import is_web, spell

_MOST_REDIRECTS = 10
_BUSY, _REFUSES_RANGES = (429, 502, 503, 504), (400, 416, 501)
_PAUSES_SECONDS = (0.25, 1)
_LEAST_BYTES_A_SECOND = 1000
_STEPS_UP = re.compile(r"[/\\]\.\.")

_is_sending = ContextVar("is_sending", default=False)


class NoAnswerError(OSError):
    """The server is down or silent, so its other addresses are likely to fare no better."""


class Client:
    """For one source, which the user has `named`."""

    def __init__(self, named: str, reach: Reach) -> None:
        self._reach = reach
        with _explained(reach):
            self.named = httpx.URL(named)

    @contextmanager
    def open(
        self, url: httpx.URL, span: range | None = None, method: str = "GET"
    ) -> Iterator[httpx.Response]:
        """A successful reply. If the server ignores the `span` of bytes, its status is 200."""
        headers = {} if span is None else {"Range": f"bytes={span.start}-{span.stop - 1}"}
        with _explained(self._reach):
            for _ in range(_MOST_REDIRECTS + 1):
                self._check(url)
                with closing(self._send(method, url, headers)) as response:
                    if response.next_request is not None:
                        url = response.next_request.url
                    elif headers and response.status_code in _REFUSES_RANGES:
                        headers = {}
                    else:
                        _check_status(response.status_code)
                        yield response
                        return
        raise OSError(None, "the server redirects it in a circle")

    def body(self, response: httpx.Response) -> Iterator[bytes]:
        """Use it within `open`. A server that only drips has stalled too."""
        waited, count, since = 0.0, 0, time.monotonic()
        for data in response.iter_bytes():
            waited, count = waited + time.monotonic() - since, count + len(data)
            if waited > self._reach.timeout_seconds:
                if count < waited * _LEAST_BYTES_A_SECOND:
                    raise httpx.ReadTimeout("")
                waited, count = 0, 0
            yield data
            since = time.monotonic()

    def _check(self, url: httpx.URL) -> None:
        if not (is_web(str(url)) and url.host):
            raise PermissionError(None, "it leads to a local file, or elsewhere off the web")
        to, folders = spell(str(url)), self._reach.folders
        if folders is not None:
            if _STEPS_UP.search(unquote(url.path)) or not f"{to.origin}{to.path}/".startswith(
                folders
            ):
                raise PermissionError(None, "it leads outside of what this server may index")
            return
        is_allowed = url.netloc == self.named.netloc and url.scheme in (self.named.scheme, "https")
        if not (is_allowed or any(fnmatch.fnmatchcase(to.origin, o) for o in self._reach.origins)):
            raise PermissionError(
                None, f"it leads to another origin; to go there, add --allow-origin {to.origin}"
            )

    def _send(self, method: str, url: httpx.URL, headers: Mapping[str, str]) -> httpx.Response:
        def send() -> httpx.Response:
            timeout, token = self._reach.timeout_seconds, _is_sending.set(True)
            try:
                request = _shared().build_request(method, url, headers=headers, timeout=timeout)
                return _shared().send(request, stream=True)
            finally:
                _is_sending.reset(token)

        for pause in _PAUSES_SECONDS:
            try:
                if (response := send()).status_code not in _BUSY:
                    return response
                response.close()
            except (httpx.ReadError, httpx.RemoteProtocolError):  # Such as a stale connection.
                pass
            time.sleep(pause)
        return send()


@cache
def _shared() -> httpx.Client:
    for name in ("httpx", "httpcore.http11"):  # They log whole addresses.
        logging.getLogger(name).addFilter(lambda _: not _is_sending.get())
    headers = {"Accept-Encoding": "identity", "User-Agent": "gtpsearch"}
    return httpx.Client(headers=headers, limits=httpx.Limits())  # Callers set how many at once.


def _check_status(status: int) -> None:
    answer = f"the server answers {status} {responses.get(status, '')}".rstrip()
    if status in (404, 410):
        raise FileNotFoundError(errno.ENOENT, answer)
    if status in (401, 403):
        raise PermissionError(errno.EACCES, f"{answer}; a signature may be missing or expired")
    if status not in (200, 203, 206):
        raise OSError(None, answer)


@contextmanager
def _explained(reach: Reach) -> Iterator[None]:
    try:
        yield
    except httpx.TimeoutException:
        raise NoAnswerError(None, f"the server stalled for {reach.timeout_seconds:g} s") from None
    except httpx.ConnectError as error:
        raise NoAnswerError(None, f"no connection to the server: {error}") from None
    except httpx.HTTPError as error:
        raise OSError(None, f"the server's reply broke off: {type(error).__name__}") from None
    except (httpx.InvalidURL, OverflowError, ValueError):
        raise OSError(None, "an address is not valid") from None
