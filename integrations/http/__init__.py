"""HTTP: the search API, signed thumbnails, and the proxy in front of a search server."""
