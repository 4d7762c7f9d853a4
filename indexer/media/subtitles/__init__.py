"""Subtitles and captions, beside a video or inside it, as plain lines."""
