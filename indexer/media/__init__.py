"""Decoding and encoding: pictures, sound and subtitles as a player shows them."""
