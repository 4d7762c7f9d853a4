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
from gtpsearch.indexer.vectors.faiss.codes import PIECE_BITS, PIECES, Coder

_PICTURE_QUERIES = 0.2  # Their weight beside sentences. It nearly halves their own error.
_RIDGE = 0.1  # Of the mean eigenvalue, for queries that are like neither.


def fit_coder(pictures: Floats, sentences: Floats) -> Coder:
    moment = _moment(sentences) + _PICTURE_QUERIES * _moment(pictures)
    values, vectors = np.linalg.eigh(moment)
    roots = np.sqrt(values + _RIDGE * values.mean())
    centred = pictures - pictures.mean(0)
    axes = np.linalg.eigh(_moment(centred @ (vectors * roots)))[1][:, ::-1]
    # Each piece pairs a strong axis with a weak one, and its levels divide their bits as suits.
    axes = axes[:, np.stack([np.arange(PIECES), 2 * PIECES - 1 - np.arange(PIECES)], 1).ravel()]
    for_features, for_queries = (vectors * roots) @ axes, (vectors / roots) @ axes
    book = faiss.ProductQuantizer(2 * PIECES, PIECES, PIECE_BITS)
    book.cp.max_points_per_centroid = len(pictures)
    book.train(centred @ for_features)
    levels = faiss.vector_to_array(book.centroids).reshape(PIECES, 2**PIECE_BITS, 2)
    return Coder(pictures.mean(0), for_features, for_queries, levels)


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
