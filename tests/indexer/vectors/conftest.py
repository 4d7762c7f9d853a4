import pytest

from gtpsearch.indexer.vectors.faiss import recent, search, upkeep


@pytest.fixture
def small_scale(monkeypatch):
    """Segments start at 150 clips, and clusters at 1,000. A search scans a third of them."""
    monkeypatch.setattr(recent, "MOST_ROWS", 150)
    monkeypatch.setattr(upkeep, "CLUSTERED_FROM", 1000)
    monkeypatch.setattr(upkeep, "FULL_CODES", 1200)
    monkeypatch.setattr(upkeep, "_LEAST_PER_CLUSTER", 8)
    monkeypatch.setattr(upkeep, "_MOST_PER_CLUSTER", 32)
    monkeypatch.setattr(search, "CLUSTERS_SCANNED", 15)
    monkeypatch.setattr(search, "_FEW_CODES", 500)
