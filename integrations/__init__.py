"""The ways in from outside. Each is a thin layer over `gtpsearch.indexer` and `gtpsearch.query`."""
