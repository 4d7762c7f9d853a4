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


class ServerClient:
    """Credentials come from the environment, so that they never reach the store or a log."""

    def __init__(self, url: str) -> None:
        if "@" in url:
            raise InputError(
                "Leave credentials out of the URL, which the store keeps. Set "
                "GTPSEARCH_ES_API_KEY, or GTPSEARCH_ES_USER and GTPSEARCH_ES_PASSWORD."
            )
        try:
            node = url_to_node_config(url, use_default_ports_for_scheme=True)
            if node.scheme == "https":
                node = node.replace(ca_certs=os.environ.get("GTPSEARCH_ES_CA_FILE"))
            self._transport = elastic_transport.Transport([node], max_retries=0)
        except ValueError as error:
            raise InputError(
                f'The vector index must be "faiss" or a URL such as http://localhost:9200: {error}'
            ) from error
        self.url = url
        self._headers = {"accept": "application/json"}
        if key := os.environ.get("GTPSEARCH_ES_API_KEY"):
            self._headers["authorization"] = f"ApiKey {key}"
        elif user := os.environ.get("GTPSEARCH_ES_USER"):
            password = os.environ.get("GTPSEARCH_ES_PASSWORD", "")
            self._headers["authorization"] = basic_auth_to_header((user, password))

    def request(self, method: str, target: str, body: object = None, *, allow: str = "") -> Any:
        """The response's JSON, or None if the error is of the type to `allow`."""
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
            raise StoreError(
                f"The vector index at {self.url} does not answer: {error} "
                "`--vectors faiss` works without it."
            ) from error
        if meta.status < 300 and isinstance(answer, dict):
            if answer.get("timed_out") or answer.get("_shards", {}).get("failed"):
                raise self.refusal(meta.status, answer.get("_shards"))
            return answer
        error_body = answer.get("error") if isinstance(answer, dict) else answer
        if isinstance(error_body, dict) and error_body.get("type") == allow:
            return None
        raise self.refusal(meta.status, error_body)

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

    def refusal(self, status: int, detail: object) -> StoreError:
        text = json.dumps(detail, default=repr)[:500]
        return StoreError(f"The vector index at {self.url} failed with status {status}: {text}")
