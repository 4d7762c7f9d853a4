"""The vector index on Elasticsearch or OpenSearch."""
