import subprocess
import sys
import time

import pytest

from corpus_tools.errors import LexfusionError
from corpus_tools.executor import run_step
from corpus_tools.records import load
from tests.corpus_tools.executor.steps import PARAGRAPHS, Watched
from tests.support import ROOT

psutil = pytest.importorskip("psutil")

DRIVER = """
import sys
from pathlib import Path
from corpus_tools.executor import run_step
from tests.corpus_tools.executor.steps import Watched
run_step(Watched(Path(sys.argv[1]), "hang"), [sys.argv[2]], sys.argv[3], workers=2)
"""


def journal_of(output):
    return output.with_name(f".{output.name}.checkpoint") / "journal"


def wait_until(condition):
    deadline = time.monotonic() + 45
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def stopped(tmp_path, news, output):
    """A run that stopped after ten chunks of eight paragraphs."""
    with pytest.raises(LexfusionError):
        run_step(Watched(tmp_path / "stopped", "refuse"), [news], output)
    return Watched(tmp_path / "again")


def test_a_stopped_run_does_only_the_rest(stopped, news, output, expected):
    tally = run_step(stopped, [news.rename(news.with_name("moved.dat"))], output)
    assert stopped.noted("met") == PARAGRAPHS[80:]
    assert (output.read_bytes(), tally) == expected
    assert list(output.parent.iterdir()) == [output]


def test_another_step_reuses_nothing(stopped, news, output):
    stopped.fingerprint = "second"
    run_step(stopped, [news], output)
    assert {record.extra["by"] for record in load(output)} == {"second"}


@pytest.mark.parametrize(("old", "new"), [("017段", "017章"), ("标题18<", "题目18<")])
def test_work_is_redone_from_a_change_of_the_same_size(stopped, news, output, old, new):
    news.write_bytes(news.read_bytes().decode("gb18030").replace(old, new).encode("gb18030"))
    run_step(stopped, [news], output)
    assert len(stopped.noted("met")) == 120 - 16
    assert new.rstrip("<") in output.read_text(encoding="utf-8")


def test_a_shortened_input_leaves_no_old_records(stopped, news, output):
    news.write_bytes(b"".join(news.read_bytes().splitlines(keepends=True)[: 8 * 6]))
    run_step(stopped, [news], output)
    assert [record.text for record in load(output)] == PARAGRAPHS[:16]


@pytest.mark.parametrize("tear", [lambda data: data[:-9], lambda data: data[:-9] + bytes(9)])
def test_a_torn_last_entry_is_redone(stopped, news, output, expected, tear):
    journal_of(output).write_bytes(tear(journal_of(output).read_bytes()))
    tally = run_step(stopped, [news], output)
    assert stopped.noted("met") == PARAGRAPHS[72:]
    assert (output.read_bytes(), tally) == expected


def test_select_sees_every_record_once_and_in_order_after_a_resume(stopped, news, output):
    seen = []

    def every_fiftieth(record):
        seen.append(record.text)
        return record if len(seen) % 50 == 0 else None

    tally = run_step(stopped, [news], output, select=every_fiftieth)
    assert seen == PARAGRAPHS
    assert [record.text for record in load(output)] == [PARAGRAPHS[49], PARAGRAPHS[99]]
    assert (tally["paragraphs met"], tally["paragraphs written"]) == (120, 2)


def test_a_killed_worker_is_reported_and_the_run_resumes(tmp_path, news, output, expected):
    with pytest.raises(LexfusionError, match=r"worker process was killed.*resume"):
        run_step(Watched(tmp_path / "killed", "die"), [news], output, workers=2)
    assert not output.exists()
    again = Watched(tmp_path / "again")
    tally = run_step(again, [news], output)
    assert again.noted("met") == PARAGRAPHS[80:]
    assert (output.read_bytes(), tally) == expected


def test_a_killed_driver_takes_its_workers_with_it_and_resumes(tmp_path, news, output, expected):
    first, again = Watched(tmp_path / "killed"), Watched(tmp_path / "again")
    driver = subprocess.Popen([sys.executable, "-c", DRIVER, first.folder, news, output], cwd=ROOT)
    try:
        wait_until(lambda: first.noted("troubled"))
        wait_until(lambda: PARAGRAPHS[79].encode() in journal_of(output).read_bytes())
        with pytest.raises(LexfusionError, match="another run is writing it"):
            run_step(again, [news], output)
        workers = [child.pid for child in psutil.Process(driver.pid).children()]
    finally:
        driver.kill()
        driver.wait()
    assert int(first.noted("troubled")[0]) in workers
    wait_until(lambda: all(map(is_gone, workers)))
    assert not output.exists()
    tally = run_step(again, [news], output)
    assert again.noted("met") == PARAGRAPHS[80:]
    assert (output.read_bytes(), tally) == expected
