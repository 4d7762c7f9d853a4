"""Draw an explanation as one SVG: heat maps, with the clips' pictures on their axes."""

import base64
import hashlib
import io
import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy as np
from PIL import Image, ImageOps

from gtpsearch.gtp.errors import InputError
from gtpsearch.gtp.files import replacing
from gtpsearch.gtp.timeline import CLIP_SECONDS, clock
from gtpsearch.indexer.store.reader import Store
from gtpsearch.indexer.store.records import proxy_edition
from gtpsearch.query.render.cuts import stills
from gtpsearch.query.result import Explanation, Result, Table

_MOST_PICTURES = 20
_NOTE_LETTERS = 115
_EVEN_SHARES = 3  # The graph's scale reaches at least this many times an even share.
_LEFT, _WIDTH, _RIGHT = 96, 760, 84
_ROW, _GRAPH_HEIGHT, _MARK = 20, 480, "#d9480f"


def render_explanation(store: Store, result: Result, folder: Path) -> Path:
    if (explanation := result.explanation) is None:
        raise InputError("This result has no explanation. Search with explain=True.")
    content = (result.clips, result.why, explanation, proxy_edition(store, result.id))
    digest = hashlib.sha256(repr(content).encode()).hexdigest()[:10]
    if not (path := folder / f"{result.id}-explanation-{digest}.svg").exists():
        drawing = _Drawing(store, result, explanation)
        with replacing(path) as partial:
            ElementTree(drawing.draw()).write(partial, "utf-8")
    return path


class _Drawing:
    """From the top down. One picture stands for `_step` clips, where there are many."""

    def __init__(self, store: Store, result: Result, explanation: Explanation) -> None:
        self._of, self._y = explanation, 0.0
        self._picks, self._notes = {clip.start for clip in result.clips}, _notes(result)
        self._column = _WIDTH / len(explanation.starts)
        self._step = math.ceil(len(explanation.starts) / _MOST_PICTURES)
        middles = (start + CLIP_SECONDS / 2 for start in explanation.starts[:: self._step])
        with store.open_proxy_video(result.id) as whole:
            frames = stills(whole, middles)
            self._pictures = [_url(ImageOps.contain(f, (160, 160)), "jpeg") for f in frames]
        self._svg = Element("svg", xmlns="http://www.w3.org/2000/svg")
        self._svg.attrib |= {"font-family": "system-ui, sans-serif", "font-size": "12"}

    def draw(self) -> Element:
        self._add("rect", width="100%", height="100%", fill="white")
        for line in (line for note in self._notes for line in textwrap.wrap(note, _NOTE_LETTERS)):
            self._y += _ROW
            self._text(line, _LEFT, self._y, font_size=13)
        if self._of.words:
            self._heading("Attention: the share of each clip's attention that goes to a word")
            self._legend(1)
            self._rows(self._of.attention, self._of.words)
        self._heading("Graph: the share that each clip (row) takes from every clip (column)")
        most = max(np.max(self._of.graph), min(1, _EVEN_SHARES / len(self._of.starts)))
        self._heat_map(self._of.graph, _GRAPH_HEIGHT, most)
        self._legend(most)
        for place, url in enumerate(self._pictures):
            top, size = self._cell(place, _GRAPH_HEIGHT)
            self._picture(url, _LEFT - 60, self._y + top, 56, size)
        self._y += _GRAPH_HEIGHT
        self._heading("Pointer: its probability for each clip, and for stopping, at each step")
        for step, row in enumerate(self._of.pointer):
            taken = int(np.argmax(row))
            what = "stop" if taken == len(self._of.starts) else clock(self._of.starts[taken])
            self._text(f"{what}  {row[taken]:.0%}", _LEFT + _WIDTH + 6, self._y + _ROW * step + 14)
        steps = [f"step {step}" for step in range(1, len(self._of.pointer) + 1)]
        self._rows(tuple(row[:-1] for row in self._of.pointer), steps)
        width, height = _LEFT + _WIDTH + _RIGHT, round(self._y) + 12
        self._svg.attrib |= {"width": str(width), "viewBox": f"0 0 {width} {height}"}
        return self._svg

    def _heading(self, title: str) -> None:
        """With the clips' times and pictures under it, and the thumbnail's clips marked."""
        self._text(title, _LEFT, self._y + 28, font_size=14, font_weight="bold")
        self._y += 50
        height = min(72, 0.9 * self._step * self._column)
        for place, url in enumerate(self._pictures):
            left, size = self._cell(place, _WIDTH)
            self._text(
                clock(self._of.starts[place * self._step]), _LEFT + left, self._y - 3, font_size=10
            )
            self._picture(url, _LEFT + left, self._y, size - 1, height)
        self._y += height + 2
        for place, start in enumerate(self._of.starts):
            if start in self._picks:
                x = _LEFT + place * self._column
                self._add("rect", x=x, y=self._y, width=self._column, height=5, fill=_MARK)
        self._y += 7

    def _cell(self, place: int, length: float) -> tuple[float, float]:
        clips, first = len(self._of.starts), place * self._step
        return length * first / clips, length * min(self._step, clips - first) / clips

    def _rows(self, table: Table, labels: Sequence[str]) -> None:
        self._heat_map(table, _ROW * len(table), 1)
        for label in labels:
            self._text(label, _LEFT - 6, self._y + 14, text_anchor="end")
            self._y += _ROW

    def _heat_map(self, table: Table, height: float, most: float) -> None:
        """From zero, so that values that are nearly equal look so."""
        shades = Image.fromarray((255 * np.array(table) / most).clip(0, 255).astype(np.uint8))
        coloured = ImageOps.colorize(shades, "#f3f6fa", "#08306b", "#6baed6")
        place = {"x": _LEFT, "y": self._y, "width": _WIDTH, "height": height}
        sharp = {"preserveAspectRatio": "none", "style": "image-rendering: pixelated"}
        self._add("image", href=_url(coloured, "png"), **place, **sharp)

    def _legend(self, most: float) -> None:
        self._text(f"dark {most:.0%}", _LEFT + _WIDTH + 6, self._y + 14)
        self._text("light 0%", _LEFT + _WIDTH + 6, self._y + 30)

    def _picture(self, url: str, x: float, y: float, width: float, height: float) -> None:
        place = {"x": x, "y": y, "width": width, "height": height}
        self._add("image", href=url, preserveAspectRatio="xMidYMid slice", **place)

    def _text(self, text: str, x: float, y: float, **style: object) -> None:
        printable = "".join(character for character in text if character.isprintable())
        self._add("text", x=x, y=y, **style).text = printable

    def _add(self, tag: str, **attributes: object) -> Element:
        named = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
        return SubElement(self._svg, tag, named)


def _notes(result: Result) -> list[str]:
    about = "The maps show how the network picks clips. Orange marks those of the thumbnail."
    if "pictures" not in result.picked_by:
        about = (
            "The network did not choose these clips, which orange marks. The maps show only what "
            "it would have picked."
        )
    return [result.why, about]


def _url(picture: Image.Image, format: str) -> str:
    picture.save(content := io.BytesIO(), format)
    return f"data:image/{format};base64,{base64.b64encode(content.getvalue()).decode()}"
