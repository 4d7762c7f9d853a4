"""What an analysis hands to the store, and what the store remembers of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from gtpsearch.indexer.dates import Period
from gtpsearch.indexer.lines import Line
from gtpsearch.indexer.sources.locations import Location

HALF = np.dtype("<f2")
"""Of features and encodings, from an analysis's files to the store's rows."""

# The kinds of analysis that searches depend on.
CLIPS, ENCODINGS, SHOTS = "clips", "encodings", "shots"
# Those that give dates, the most trusted first. People correct dates in Google Photos.
TAKEOUT, DETAILS, NAME = DATING = "takeout", "details", "name"
OUR_CODE = "gtpsearch"
"""The maker of an analysis that runs no model."""
QUICK = ", quick"
"""Ends the maker of a rough video's clips: one that has had only the quick pass."""

# Large outputs stream to these files, so that no process holds a whole video's worth. The first
# three have one row for each clip.
FEATURES_FILE, CONTRASTS_FILE, ENCODINGS_FILE = "features", "contrasts", "encodings"
PROXY_VIDEO_FILE = "proxy.mp4"
# The rows of the store's table as JSON Lines, and the features of those that have their own.
SHOTS_FILE, SHOT_FEATURES_FILE = "shots", "shot-features"


@dataclass(frozen=True)
class Output:
    """It takes the place of whatever the same kind of analysis gave before.

    `facts` are fields of the store's `Video`, and `files` are names in the analysis's folder.
    `state` is kept with its `Record`.
    """

    facts: Mapping[str, object] = field(default_factory=dict)
    tracks: Sequence[Sequence[Line]] = ()
    files: Sequence[str] = ()
    warning: str | None = None
    recorded: Period | None = None
    state: str | None = None


@dataclass(frozen=True)
class Record:
    """That a `kind` of analysis was computed for a video, by what `maker` and at which `revision`.

    One that read a `side_file`, beside the video's `file`, notes the `state` in which that was.
    For one that made the proxy video, it is the state of that. For DETAILS, it is a `FirstFrame`.
    """

    kind: str
    maker: str
    revision: int
    file: "Location | None" = None
    side_file: "Location | None" = None
    state: str | None = None
