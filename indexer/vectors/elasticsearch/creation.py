"""Find or create the index on a server.

Asking a server what it is takes a cluster privilege, which a key for some indices lacks. So each
dialect is tried in turn, and the server's refusals tell.
"""

from gtpsearch.gtp.errors import StoreError
from gtpsearch.indexer.vectors.elasticsearch.client import RefusedError, ServerClient
from gtpsearch.indexer.vectors.elasticsearch.dialects import DIALECTS, Dialect, Json

# A fixed replica would turn a cluster of one node yellow. Elastic Serverless refuses the setting.
_REPLICAS = {"index.auto_expand_replicas": "0-1"}


def prepare_index(client: ServerClient, name: str) -> Dialect:
    found = client.request("GET", f"/{name}/_mapping", allow="index_not_found_exception")
    if found is None:
        return _create(client, name)
    fields = next(iter(found.values()))["mappings"].get("properties", {})
    if (dialect := DIALECTS.get(fields.get("vector", {}).get("type"))) is None:
        raise StoreError(
            f"The index {name} at {client.url} has a mapping that is not ours. "
            "Delete it, and it will be rebuilt."
        )
    return dialect


def _create(client: ServerClient, name: str) -> Dialect:
    dialects, optional = list(DIALECTS.values()), _REPLICAS
    while True:
        try:
            client.request("PUT", f"/{name}", _definition(dialects[0], optional))
            return dialects[0]
        except RefusedError as error:
            if error.kind == "resource_already_exists_exception":  # Another process was first.
                return prepare_index(client, name)
            if any(setting in error.reason for setting in optional):
                optional = {}
            elif len(dialects) > 1 and _is_unknown(dialects[0], error.reason):
                del dialects[0]
            else:
                raise


def _definition(dialect: Dialect, settings: Json) -> Json:
    numbers = {field: {"type": "long"} for field in ("video", "saved_us", "total")}
    return {
        "settings": {**settings, **dialect.settings},
        "mappings": {"properties": {**numbers, "vector": dialect.mapping}},
    }


def _is_unknown(dialect: Dialect, reason: str) -> bool:
    """No other refusal counts, lest a passing fault leave a server scanning for good."""
    signs = [f"unknown setting [{setting}]" for setting in dialect.settings]
    return any(sign in reason for sign in (*signs, f"[{dialect.mapping['type']}] declared on"))
