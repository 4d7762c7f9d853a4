"""Split a video into shots while it is decoded."""
