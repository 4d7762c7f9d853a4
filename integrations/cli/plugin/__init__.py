"""The commands for someone's own Elasticsearch or OpenSearch."""
