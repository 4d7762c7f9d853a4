"""Write the shipped projection and code book: python -m benchmarks.fitting.codes DATA MATERIAL

Let C be the second moment of the queries. The mean squared error of their cosines is then the
squared error of `(feature - mean) C^(1/2)`, so that is what is reduced and quantised.
"""

import sys
from pathlib import Path

import faiss
import numpy as np
from safetensors.numpy import save

from benchmarks.fitting.material import features_of, flickr_photos, is_held_out, msrvtt_clips
from benchmarks.fitting.searches import entries, probes_of
from gtpsearch.gtp.backbone.spec import SHIPPED_CODES
from gtpsearch.gtp.runtimes.on_numpy import Floats, widened
from gtpsearch.indexer.vectors.faiss.codes import (
    PIECE_BITS,
    PIECES,
    REFINED_AXES,
    Coder,
    paired,
    with_remainders,
)

_PICTURE_QUERIES = 0.1  # Their weight beside sentences. It takes a third off their own error.
_RIDGE = 0.1  # Of the mean eigenvalue, for queries that are like neither.


def fit_coder(pictures: Floats, sentences: Floats) -> Coder:
    centred = pictures - pictures.mean(0)
    # Cosines to a single word vary half as much, so the same error would disorder them more.
    evened = _moment(sentences / (centred @ sentences.T).std(0)[:, None])
    values, vectors = np.linalg.eigh(evened / evened.trace() + _PICTURE_QUERIES * _moment(pictures))
    roots = np.sqrt(values + _RIDGE * values.mean())
    axes = np.linalg.eigh(_moment(centred @ (vectors * roots)))[1][:, ::-1]
    own = np.concatenate([paired(2 * PIECES - REFINED_AXES), paired(REFINED_AXES)])
    for_features, for_queries = (vectors * roots) @ axes[:, own], (vectors / roots) @ axes[:, own]
    points = centred @ for_features
    first = _levels(points[:, :-REFINED_AXES])
    last = _levels(with_remainders(points, first)[:, -REFINED_AXES:])
    return Coder(pictures.mean(0), for_features, for_queries, np.concatenate([first, last]))


def _levels(points: Floats) -> Floats:
    book = faiss.ProductQuantizer(points.shape[1], points.shape[1] // 2, PIECE_BITS)
    book.cp.max_points_per_centroid = len(points)
    book.train(points)
    levels: Floats = faiss.vector_to_array(book.centroids).reshape(-1, 2**PIECE_BITS, 2)
    return levels


def write(coder: Coder) -> None:
    weights = {name: np.ascontiguousarray(one, np.float16) for name, one in vars(coder).items()}
    SHIPPED_CODES.write_bytes(save(weights))


def _moment(rows: Floats) -> Floats:
    return rows.T @ rows / len(rows)


def main(data: Path, material: Path) -> None:
    clips = [clip for clip in msrvtt_clips(data, material) if not is_held_out(clip.source)]
    pictures = np.concatenate([features_of(one.frames) for one in clips + flickr_photos(material)])
    texts = [*entries("bank"), *(clip.captions[0] for clip in clips[::3])]
    write(fit_coder(widened(pictures), np.stack([one.direction for one in probes_of(texts)])))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
