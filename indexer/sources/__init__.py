"""Source files: where they are, finding them, and what has changed. Nothing here decodes."""
