import pytest

from tests.models.support import HOWNET, write_corpus
from tests.tiny_bert import build_tiny_bert


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    return build_tiny_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
def hownet_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("hownet") / "senses.txt"
    path.write_text(HOWNET, encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """Keeps a random BERT's features out of the user's cache."""
    monkeypatch.setenv("LEXFUSION_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
