"""HTTP: thumbnails behind signed URLs, and the proxy in front of a search server."""
