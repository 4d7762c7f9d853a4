"""The head: the GTP network, its file, the two ways to run it, and choosing a thumbnail's clips."""
