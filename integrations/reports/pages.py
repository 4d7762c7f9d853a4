"""Fill the HTML templates. Whatever is put in stays text."""

import base64
from pathlib import Path

import jinja2

from gtpsearch.gtp.files import replacing
from gtpsearch.gtp.timeline import clock
from gtpsearch.indexer.sources.locations import is_address
from gtpsearch.integrations.reports.display import line_text, printable, score_text, spans_text

templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)
templates.filters.update(
    clock=clock, spans=spans_text, line=line_text, score=score_text, printable=printable
)
templates.tests["address"] = is_address


def write_page(template: str, path: Path, **values: object) -> None:
    with replacing(path) as partial:
        templates.get_template(template).stream(values).dump(str(partial), "utf-8")


def data_url(data: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
