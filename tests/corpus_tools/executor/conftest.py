import pytest

from corpus_tools.executor import run_step
from tests.corpus_tools.executor.steps import Watched, write_news


@pytest.fixture
def news(tmp_path):
    return write_news(tmp_path / "news.dat")


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out" / "labelled.jsonl"


@pytest.fixture
def expected(tmp_path, news):
    """The bytes and counts of an undisturbed run in this process."""
    tally = run_step(Watched(tmp_path / "reference"), [news], tmp_path / "reference.jsonl")
    return (tmp_path / "reference.jsonl").read_bytes(), tally
