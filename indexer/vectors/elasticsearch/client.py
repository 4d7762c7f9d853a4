"""Requests to Elasticsearch or OpenSearch.

They go through the official client's transport layer, since the client itself refuses OpenSearch.
"""

import json
import os
import time
from collections.abc import Mapping, Sequence
from typing import Any

import elastic_transport
from elastic_transport.client_utils import basic_auth_to_header, url_to_node_config

from gtpsearch.gtp.errors import InputError, StoreError

_TIMEOUT_SECONDS = 120
_BULK_TRIES = 5
_FIRST_PAUSE_SECONDS = 0.5
_BUSY = 429
_CREDENTIALS = "GTPSEARCH_ES_API_KEY, or GTPSEARCH_ES_USER and GTPSEARCH_ES_PASSWORD"
_ADVICE = {401: f" Check {_CREDENTIALS}.", 403: " docs/vectors.md lists the privileges needed."}


def credential_headers(environment: Mapping[str, str]) -> dict[str, str]:
    if key := environment.get("GTPSEARCH_ES_API_KEY"):
        return {"authorization": f"ApiKey {key}"}
    if user := environment.get("GTPSEARCH_ES_USER"):
        password = environment.get("GTPSEARCH_ES_PASSWORD", "")
        return {"authorization": basic_auth_to_header((user, password))}
    return {}


class RefusedError(StoreError):
    """The server answered with an error, whose type is `kind`."""

    status = 0
    kind = reason = ""


class ServerClient:
    """Credentials come from the environment, so that they never reach the store or a log.

    `advice` ends the message when there is no server at the URL.
    """

    def __init__(self, url: str, *, advice: str = "") -> None:
        if "@" in url:
            raise InputError(
                "Leave credentials out of the URL, which may be stored or logged. "
                f"Set {_CREDENTIALS}."
            )
        try:
            node = url_to_node_config(url, use_default_ports_for_scheme=True)
            if node.scheme == "https":
                node = node.replace(ca_certs=os.environ.get("GTPSEARCH_ES_CA_FILE"))
            elif node.scheme != "http":  # A misspelt https would send the credentials in the clear.
                raise ValueError(f"{node.scheme} is neither http nor https")
            self._transport = elastic_transport.Transport([node], max_retries=0)
        except ValueError as error:
            message = f"A search server needs a URL such as http://localhost:9200: {error}."
            raise InputError(f"{message} {advice}".strip()) from error
        self.url, self._advice = url, advice
        self._headers = {"accept": "application/json", **credential_headers(os.environ)}

    def close(self) -> None:
        self._transport.close()

    def request(self, method: str, target: str, body: object = None, *, allow: str = "") -> Any:
        """The response's JSON, or None if the error is of the type to `allow`."""
        try:
            return self.whole(self.unchecked(method, target, body))
        except RefusedError as error:
            if allow and error.kind == allow:
                return None
            raise

    def unchecked(self, method: str, target: str, body: object = None) -> dict[str, Any]:
        """The response's JSON, even if some shards had no part in it."""
        kind = "application/x-ndjson" if isinstance(body, list) else "application/json"
        try:
            meta, answer = self._transport.perform_request(
                method,
                target,
                body=body,
                headers={**self._headers, "content-type": kind},
                request_timeout=_TIMEOUT_SECONDS,
            )
        except elastic_transport.TransportError as error:
            message = f"The search server at {self.url} does not answer: {error} {self._advice}"
            raise StoreError(message.strip()) from error
        if meta.status < 300 and isinstance(answer, dict):
            return answer
        detail = answer.get("error", answer) if isinstance(answer, dict) else answer
        raise self.refusal(meta.status, detail)

    def whole(self, answer: dict[str, Any]) -> dict[str, Any]:
        """A search can leave out a shard or a remote cluster without counting it as failed."""
        shards, clusters = answer.get("_shards", {}), answer.get("_clusters", {})
        absent = "hits" in answer and any(
            part.get("successful", 0) < part.get("total", 0) for part in (shards, clusters)
        )
        if absent or shards.get("failed") or answer.get("timed_out"):
            keys = ("timed_out", "_clusters", "_shards")
            raise self.refusal(200, {key: answer[key] for key in keys if key in answer})
        return answer

    def bulk_index(self, index: str, documents: Mapping[str, object]) -> None:
        """A bulk answers 200 whatever became of its items, so each one is checked.

        A blocked index is a 429 just as a busy one is, so the retries are bounded.
        """
        ids: Sequence[str] = list(documents)
        for tried in range(1, _BULK_TRIES + 1):
            lines = [line for id_ in ids for line in ({"index": {"_id": id_}}, documents[id_])]
            items = [
                item["index"] for item in self.request("POST", f"/{index}/_bulk", lines)["items"]
            ]
            if not (failed := [item for item in items if item["status"] >= 300]):
                return
            worst = next((item for item in failed if item["status"] != _BUSY), failed[0])
            if worst["status"] != _BUSY or tried == _BULK_TRIES:
                raise self.refusal(worst["status"], worst.get("error"))
            ids = [item["_id"] for item in failed]
            time.sleep(_FIRST_PAUSE_SECONDS * 2 ** (tried - 1))

    def refusal(self, status: int, detail: object) -> RefusedError:
        if isinstance(detail, dict) and "reason" in detail:  # The root cause mostly repeats it.
            detail = {key: value for key, value in detail.items() if key != "root_cause"}
        text = json.dumps(detail, default=repr)[:500]
        error = RefusedError(
            f"The search server at {self.url} failed with status {status}: {text}"
            f"{_ADVICE.get(status, '')}"
        )
        error.status = status
        if isinstance(detail, dict):
            error.kind, error.reason = detail.get("type", ""), detail.get("reason") or ""
        return error
