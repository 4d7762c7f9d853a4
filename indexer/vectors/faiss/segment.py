"""A segment: one file with the codes of some videos, listed by cluster. It never changes.

It says when each video's features were saved, and so can be checked against the store.
"""

import io
import re
import uuid
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import faiss
import numpy as np
from numpy.typing import NDArray

from gtpsearch.gtp.runtimes.on_numpy import Floats
from gtpsearch.indexer.store.clips import Features
from gtpsearch.indexer.vectors.faiss.codes import CODE_BYTES, Codes, load_coder
from gtpsearch.indexer.vectors.faiss.quantiser import Clusters, Quantiser
from gtpsearch.indexer.vectors.repeats import distinct_rows

NAME = re.compile(r"(\d+)-[0-9a-f]{32}(?:-([0-9a-f]{8}))?\.segment")
"""Its generation, a random part, and the checksum of its quantiser, if it has one."""

# A code's label is its clip's place among all the segment's clips. Each video takes whole `octets`
# of places, so that it fills whole bytes of the bitmap that filters a scan.
_VIDEO = np.dtype([("number", "<i8"), ("saved_us", "<i8"), ("codes", "<i4"), ("octets", "<i4")])
_HEADER = np.dtype([(n, "<i8") for n in ("checksum", "videos", "codes", "lists_bytes", "slots")])
_BLOCK_CODES = 32  # Fast scan interleaves so many codes. A list's last block is padded.
_SLOT_BYTES = CODE_BYTES + 8
_ALIGNMENT = 64
_ONE_QUERY_AT_A_TIME = 11

_faiss: Any = faiss  # Its stubs lack the readers and writers.

Mask = NDArray[np.bool_]
Numbers = NDArray[np.int64]


class Coded(NamedTuple):
    """A table of `videos`, and in their order the `codes`, each with its clip and its cluster."""

    videos: NDArray[np.void]
    codes: Codes
    clips: NDArray[np.int32]
    clusters: Clusters

    @classmethod
    def of(cls, videos: Mapping[int, Features], saved_us: Numbers) -> Self:
        """A still shot gets one code."""
        table, rows, clips = np.zeros(len(videos), _VIDEO), [], []
        for place, (number, features) in enumerate(videos.items()):
            kept = distinct_rows(features.rows, also_near=True)
            table[place] = number, saved_us[number], len(kept), features.clips.max() // 8 + 1
            rows.append(features.rows[kept])
            clips.append(features.clips[kept])
        codes = load_coder().encode(np.concatenate(rows))
        return cls(table, codes, np.concatenate(clips, dtype="i4"), np.zeros(len(codes), np.uint16))

    @classmethod
    def joined(cls, some: Sequence[Self]) -> Self:
        return some[0] if len(some) == 1 else cls(*map(np.concatenate, zip(*some, strict=True)))


class Hits(NamedTuple):
    """Clips of videos. The scores are in the order of the cosines, as far as codes can tell."""

    scores: Floats
    videos: Numbers
    clips: Numbers

    @classmethod
    def joined(cls, some: Iterable["Hits"]) -> "Hits":
        none = cls(np.zeros(0, np.float32), np.zeros(0, np.int64), np.zeros(0, np.int64))
        return cls(*map(np.concatenate, zip(none, *some, strict=True)))

    def only(self, which: Mask | NDArray[np.intp]) -> "Hits":
        return Hits(self.scores[which], self.videos[which], self.clips[which])


def new_name(generation: int, quantiser: Quantiser | None) -> str:
    ending = "" if quantiser is None else f"-{quantiser.checksum:08x}"
    return f"{generation}-{uuid.uuid4().hex}{ending}.segment"


def serialised(coded: Coded, quantiser: Quantiser | None) -> list[bytes | memoryview]:
    """The pieces of a file: a header, the videos, each code's cluster, padding, FAISS's lists."""
    count = 1 if quantiser is None else len(quantiser.centres)
    labels = np.repeat(_starts(coded.videos), coded.videos["codes"]) + coded.clips
    order = np.argsort(coded.clusters, kind="stable")
    ends = np.bincount(coded.clusters, minlength=count).cumsum()
    # Not FAISS's lists for blocks, which it can only read by copying them into memory.
    lists, slots = faiss.ArrayInvertedLists(count, CODE_BYTES), 0
    packer = load_coder().scanner(1).get_CodePacker()
    for cluster, rows in enumerate(np.split(order, ends[:-1])):
        if len(rows):
            padding = -len(rows) % _BLOCK_CODES
            blocks = _by_block(packer.pack_all, coded.codes[np.pad(rows, (0, padding))])
            own = np.pad(labels[rows], (0, padding), constant_values=-1)
            lists.add_entries(cluster, len(own), faiss.swig_ptr(own), faiss.swig_ptr(blocks))
            slots += len(own)
    file = io.BytesIO()
    _faiss.write_InvertedLists(lists, _faiss.PyCallbackIOWriter(file.write))
    written = file.getbuffer()
    header = np.array((0, len(coded.videos), len(coded.codes), len(written), slots), _HEADER)
    tables = b"".join([header.data, coded.videos.data, coded.clusters.data])[8:]
    # The blocks come last, so this aligns them, as fast scan requires.
    tables += bytes(-(8 + len(tables) + len(written)) % _ALIGNMENT)
    checksum = _checksum(tables + written[: len(written) - slots * _SLOT_BYTES])
    return [checksum.to_bytes(8, "little"), tables, written]


@dataclass(frozen=True, eq=False)
class Segment:
    """Of two that hold a video, the later `generation` counts. `index` reads from `memory`."""

    name: str
    generation: int
    quantiser: Quantiser | None
    videos: NDArray[np.void]
    clusters: Clusters
    starts: Numbers
    index: Any
    memory: memoryview

    @classmethod
    def read(cls, name: str, memory: memoryview, quantiser: Quantiser | None) -> Self:
        """Raises ValueError if it is cut short, or if anything but a code or a label is damaged."""
        checksum, videos, codes, lists_bytes, slots = np.frombuffer(memory, _HEADER, 1)[0].tolist()
        if checksum != _checksum(memory[8 : len(memory) - slots * _SLOT_BYTES]):
            raise ValueError(name)
        table = np.frombuffer(memory, _VIDEO, videos, _HEADER.itemsize)
        clusters = np.frombuffer(memory, "<u2", codes, _HEADER.itemsize + table.nbytes)
        reader = _faiss.ZeroCopyIOReader(
            faiss.swig_ptr(np.frombuffer(memory[-lists_bytes:], np.uint8)), lists_bytes
        )
        lists = _faiss.read_InvertedLists(reader)
        lists.this.disown()
        index = load_coder().scanner(lists.nlist)
        index.replace_invlists(lists, True)
        index.implem = _ONE_QUERY_AT_A_TIME
        generation = int(name.partition("-")[0])
        return cls(name, generation, quantiser, table, clusters, _starts(table), index, memory)

    def bitmap(self, kept: Mask) -> NDArray[np.uint8]:
        """One bit for each label, set for the videos that are `kept`."""
        return np.repeat(kept * np.uint8(255), self.videos["octets"])

    def clusters_with(self, kept: Mask) -> NDArray[np.intp]:
        ends = self.videos["codes"].cumsum()[kept]
        counts = self.videos["codes"][kept]
        rows = np.repeat(ends - counts.cumsum(), counts) + np.arange(counts.sum())
        return np.flatnonzero(np.bincount(self.clusters[rows]))

    def scan(
        self, query: Floats, clusters: NDArray[np.intp], bitmap: NDArray[np.uint8], most: int
    ) -> Hits:
        """Best first. The bitmap also keeps out the padding, and any label that is damaged."""
        scores, labels = np.empty(most, np.float32), np.empty(most, np.int64)
        lists, unused = clusters.astype(np.int64), np.zeros(len(clusters), np.float32)
        selector = _faiss.IDSelectorBitmap(bitmap)
        settings = _faiss.SearchParametersIVF(sel=selector, nprobe=len(lists))
        pointers = map(_faiss.swig_ptr, (lists, unused, scores, labels))
        # FAISS's Python wrapper takes no settings.
        self.index.search_preassigned_c(1, faiss.swig_ptr(query), most, *pointers, False, settings)
        scores, labels = scores[labels >= 0], labels[labels >= 0]
        places = self._places(labels)
        return Hits(scores, self.videos["number"][places], labels - self.starts[places])

    def unpacked(self, kept: Mask) -> Coded:
        lists, packer = self.index.invlists, self.index.get_CodePacker()
        sizes = np.array([lists.list_size(cluster) for cluster in range(lists.nlist)])
        filled = [(int(cluster), int(sizes[cluster])) for cluster in np.flatnonzero(sizes)]
        labels = np.concatenate([faiss.rev_swig_ptr(lists.get_ids(n), size) for n, size in filled])
        blocks = [faiss.rev_swig_ptr(lists.get_codes(n), size * CODE_BYTES) for n, size in filled]
        codes = np.concatenate([_by_block(packer.unpack_all, some) for some in blocks])
        (rows,) = np.nonzero((labels >= 0) & kept[self._places(labels)])
        rows = rows[np.argsort(labels[rows], kind="stable")]
        places, videos = self._places(labels[rows]), self.videos[kept]
        videos["codes"] = np.bincount(places, minlength=len(kept))[kept]
        clips = np.minimum(
            labels[rows] - self.starts[places], 8 * self.videos["octets"][places] - 1
        )
        clusters = np.repeat(np.arange(len(sizes), dtype=np.uint16), sizes)
        return Coded(videos, codes[rows], clips.astype(np.int32), clusters[rows])

    def _places(self, labels: Numbers) -> NDArray[np.intp]:
        return np.searchsorted(self.starts, labels, "right") - 1


def _starts(videos: NDArray[np.void]) -> Numbers:
    """The label of each video's first clip."""
    return 8 * (videos["octets"].cumsum(dtype=np.int64) - videos["octets"])


def _by_block(convert: Any, codes: Codes) -> Codes:
    """Through one of a FAISS packer's methods."""
    blocks = codes.reshape(-1, _BLOCK_CODES * CODE_BYTES)
    converted = np.zeros_like(blocks)
    for block, target in zip(blocks, converted, strict=True):
        convert(faiss.swig_ptr(block), faiss.swig_ptr(target))
    return converted.reshape(-1, CODE_BYTES)


def _checksum(data: bytes | memoryview) -> int:
    """It also tells if the codes are another version's."""
    return zlib.crc32(data, load_coder().checksum)
