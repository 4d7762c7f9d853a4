"""Run `gtpsearch` and Python in the test's own process, which saves seconds on each example."""

import contextlib
import functools
import os
from unittest import mock

import numpy as np
from typer.testing import CliRunner

from gtpsearch.gtp.backbone.embedders import SentenceEmbedder, picture_embedder
from gtpsearch.gtp.backbone.spec import backbone_files
from gtpsearch.indexer.jobs.dispatcher import Dispatcher
from gtpsearch.integrations.cli import app
from gtpsearch.query.embedder import Embedder
from tests.helpers import InlinePool


@contextlib.contextmanager
def inside(environment):
    with (
        mock.patch.dict(os.environ, environment, clear=True),
        # The hub read the variable on import. Its one client must never pick up a page's proxy.
        mock.patch("huggingface_hub.constants.HF_HUB_OFFLINE", True),
        mock.patch("webbrowser.open"),
        contextlib.chdir(environment["PWD"]),
    ):
        yield


def gtpsearch(arguments, environment):
    """Returns its status, its output and its errors."""
    with inside(environment):
        done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    return done.exit_code, done.stdout, done.stderr


@contextlib.contextmanager
def without_ray():
    """The backbone is the real one. It is loaded once, and sees each picture once."""
    pictures, features = picture_embedder(backbone_files(), "cpu", 1), {}

    def embed(batch):
        for picture in batch:
            if (key := hash(picture.tobytes())) not in features:
                features[key] = pictures(picture[None])[0]
        return np.stack([features[hash(picture.tobytes())] for picture in batch])

    def start_pool(dispatcher):
        pool = InlinePool(dispatcher._head, [])
        pool._models.embed = lambda batch: functools.partial(embed, batch.copy())
        return pool

    with (
        mock.patch.object(Dispatcher, "_start_pool", start_pool),
        mock.patch.object(Embedder, "_text_model", SentenceEmbedder(backbone_files(), "cpu")),
        mock.patch.object(Embedder, "_picture_model", staticmethod(embed)),
    ):
        yield
