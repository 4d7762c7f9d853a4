"""Made-up features that vary as real ones do. Codes are made for those, and not for noise."""

import numpy as np

from gtpsearch.gtp.runtimes.on_numpy import unit
from gtpsearch.indexer.vectors.faiss.codes import load_coder
from tests.helpers import add_features


def differences(count, seed):
    coder = load_coder()
    spreads = 0.6 * coder.spreads
    points = np.random.default_rng(seed).normal(0, spreads, (count, len(spreads)))
    return points @ coder.for_queries.T


def footage(subject, clips=100):
    rows = 0.8 * differences(1, subject) + 0.6 * differences(clips, 1000 + subject)
    return unit(load_coder().mean + rows).astype(np.float16)


def query(subject):
    """Its eighth clip."""
    return footage(subject)[7].astype(np.float32)


def add_videos(writer, numbers):
    for number in numbers:
        add_features(writer, f"v{number}", footage(number))


def remove_videos(writer, numbers):
    writer.forget([writer.store.folder / f"v{number}" for number in numbers])
    writer.drop_unlinked()


def best(vectors, subject):
    vectors.follow()
    return vectors.search(query(subject), 1)[0].video


def files(store):
    return {path.name: path for path in store.folder.glob("vectors-*/*")}
