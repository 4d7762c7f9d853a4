import pytest

from gtpsearch.indexer import index


@pytest.fixture(autouse=True)
def empty_store(private_folders, computed):
    index([])
