"""Defaults that the hook, the search proxy and the thumbnail server must agree on."""

SERVE_PORT = 8765
PROXY_PORT = 9201
URL_SECONDS = 3600
BUDGET_SECONDS = 1.0
