"""Write a summary as an MP4 with chapters."""

import hashlib
from fractions import Fraction
from pathlib import Path

import av

from gtpsearch.gtp.files import replacing
from gtpsearch.gtp.timeline import clock
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.records import proxy_edition
from gtpsearch.query.render.cuts import cut, cut_from_source
from gtpsearch.query.render.thumbnails import playable
from gtpsearch.query.summary import Chapter, Summary


def render_summary(store: Store, summary: Summary, folder: Path, from_source: bool = False) -> Path:
    """The file is named for its content, so one that exists is not made again."""
    spans = playable(summary.spans or summary.clips, summary.duration)
    times = [(span.start, span.end) for span in spans]  # Scores differ a little between machines.
    content = (times, summary.chapters, from_source, proxy_edition(store, summary.id))
    digest = hashlib.sha256(repr(content).encode()).hexdigest()[:10]
    path = summary_path(folder, summary.id, digest)
    if path.exists():
        return path
    chapters = [_for_mp4(number, chapter) for number, chapter in enumerate(summary.chapters)]
    with replacing(path) as partial:
        write = cut_from_source if from_source else cut
        write(store, summary.id, spans, partial, chapters)
    return path


def summary_path(folder: Path, video_id: str, digest: str) -> Path:
    return folder / f"{video_id}-summary-{digest}.mp4"


def _for_mp4(number: int, chapter: Chapter) -> "av.container.Chapter":
    return {
        "id": number,
        "start": round(1000 * chapter.at),
        "end": round(1000 * (chapter.at + chapter.end - chapter.start)),
        "time_base": Fraction(1, 1000),
        "metadata": {"title": f"{clock(chapter.start)} {', '.join(chapter.concepts)}"[:60].strip()},
    }
