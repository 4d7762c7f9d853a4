"""Judge a video shot by shot, and turn that into a thumbnail's spans and a search's moments."""
