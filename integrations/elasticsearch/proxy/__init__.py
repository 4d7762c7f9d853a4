"""The search proxy, which stands in front of a search server."""
