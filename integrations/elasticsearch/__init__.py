"""Add thumbnails to the hits of an existing Elasticsearch or OpenSearch index."""

from gtpsearch.integrations.elasticsearch.hook import Hook

__all__ = ["Hook"]
