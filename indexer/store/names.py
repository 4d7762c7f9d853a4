"""What a file's path says about its video: words, and perhaps a date."""

import re
from pathlib import PurePath

from gtpsearch.indexer.dates import date_in_name
from gtpsearch.indexer.lines import Line, tidy
from gtpsearch.indexer.outputs import NAME, OUR_CODE, Output, Record
from gtpsearch.indexer.sources.files import SourceFile

REVISION = 1

# The folders of memory cards and discs. Every camcorder's video would match "stream".
_TECHNICAL = re.compile(
    r"DCIM|\d{3}[A-Z_][A-Z_\d]{4}|PRIVATE|AVCHD|BDMV|STREAM|M4ROOT|CLIP|XDROOT|MP_ROOT|VIDEO_TS"
)


def read_name(source: SourceFile) -> tuple[Record, Output]:
    """Of its folders, only those below the one that was indexed. On the web, none."""
    lines = [Line("name", source.path.stem)]
    if not source.is_on_the_web:
        below = PurePath(str(source.path.parent).removeprefix(source.root).lstrip("/\\")).parts
        lines.append(Line("folder", " / ".join(p for p in below if not _TECHNICAL.fullmatch(p))))
    output = Output(tracks=[tidy(lines)], recorded=date_in_name(source.path.stem))
    return Record(NAME, OUR_CODE, REVISION, source.path), output
