"""A summary's storyboard: a page that lies beside its MP4."""

import io
from pathlib import Path

import av

from gtpsearch.integrations.reports.display import findings
from gtpsearch.integrations.reports.pages import data_url, write_page
from gtpsearch.query import Summary
from gtpsearch.query.render.cuts import stills

MAX_STILLS = 400


def write_storyboard(summary: Summary, movie: Path) -> Path:
    chapters = summary.chapters[:: -(-len(summary.chapters) // MAX_STILLS)]
    urls = []
    with av.open(f"file:{movie}") as opened:
        for picture in stills(opened, [c.at + min(c.end - c.start, 2) / 2 for c in chapters]):
            picture.thumbnail((426, 426))
            picture.save(jpeg := io.BytesIO(), "jpeg", quality=85)
            urls.append(data_url(jpeg.getvalue(), "image/jpeg"))
    path = movie.with_suffix(".html")
    write_page(
        "storyboard.html",
        path,
        summary=summary,
        findings=findings(summary),
        movie=movie.name,
        frames=list(zip(chapters, urls, strict=True)),
    )
    return path
