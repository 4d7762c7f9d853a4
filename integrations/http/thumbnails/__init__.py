"""Thumbnails for other people's hits: picking their clips in time, and signing their URLs."""
