"""Results as text, and as HTML files that need no server."""
