import pytest

from gtpsearch.indexer import index
from gtpsearch.integrations.cli import app


@pytest.fixture
def cli(library, computed, capsys, monkeypatch):
    """The command, in this process and in an indexed folder. It gives what was printed."""
    index(library)
    monkeypatch.chdir(library)

    def call(*arguments):
        capsys.readouterr()
        assert not app(list(map(str, arguments)), standalone_mode=False)
        return capsys.readouterr()

    return call
