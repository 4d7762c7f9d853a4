"""HTTP: the search API, the search page and signed thumbnails."""
