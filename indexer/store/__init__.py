"""The store: all SQL and all blobs. No query object leaves this package."""
