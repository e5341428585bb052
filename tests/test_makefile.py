"""Which steps make runs. A stand-in for lexfusion logs each call and writes its outputs."""

import os
import subprocess
import sys
import time

import pytest

from tests.support import ROOT

STAND_IN = """
import os, sys
from pathlib import Path

command, *words = sys.argv[1:]
with open(os.environ["CALLS"], "a") as log:
    print(command, file=log)
for flag, value in zip(words, words[1:]):
    if flag in ("-o", "--html"):
        files = {"split": ["train.jsonl", "dev.jsonl", "test.jsonl"], "train": ["manifest.json"]}
        for path in [Path(value, name) for name in files.get(command, [""])]:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("")
sys.exit(command == os.environ.get("FAIL"))
"""
AFTER_SEEDS = {"label", "split", "train", "annotate", "stats", "sample", "pick"}


@pytest.fixture
def make(tmp_path):
    (tmp_path / "stand_in.py").write_text(STAND_IN)
    (tmp_path / "my seeds.tsv").touch()
    variables = {
        "BUILD": tmp_path / "build",
        "ENV": "",
        "SEEDS": tmp_path / "my seeds.tsv",
        "LEXFUSION": f"{sys.executable} -S {tmp_path / 'stand_in.py'}",
    }

    def run(*words, fail=""):
        calls = tmp_path / "calls"
        calls.write_text("")
        command = ["make", *(f"{name}={value}" for name, value in variables.items()), *words]
        environment = os.environ | {"CALLS": str(calls), "FAIL": fail, "MAKEFLAGS": ""}
        result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
        assert bool(result.returncode) == bool(fail), result.stderr
        time.sleep(0.02)  # a later change must have a later time
        return calls.read_text().split()

    return run


def test_a_second_make_does_nothing(make):
    assert set(make()) == AFTER_SEEDS | {"data", "reserve", "seeds"}
    assert make() == []
    assert make("--question") == []


def test_a_changed_seed_file_rebuilds_only_what_follows(make, tmp_path):
    make()
    for seeds in (tmp_path / "my seeds.tsv", tmp_path / "build" / "seeds.tsv"):
        seeds.touch()
        assert set(make()) == AFTER_SEEDS


def test_other_inputs_rebuild_even_when_they_are_older(make, tmp_path):
    gold = tmp_path / "Ann's brat"
    gold.mkdir()
    (gold / "a.ann").touch()
    make("corpora")
    steps = ["convert", "reserve", "sample", "seeds", "label", "split"]
    assert make("corpora", f"GOLD={gold}") == steps
    assert make("corpora", f"GOLD={gold}") == []
    (gold / "a.ann").write_text("edited")
    assert make("corpora", f"GOLD={gold}") == steps


def test_a_failed_step_is_run_again(make, tmp_path):
    make("corpora", fail="label")
    assert not (tmp_path / "build" / "pseudo.jsonl").exists()
    assert make("corpora") == ["label", "split"]


def test_clean_keeps_the_reviewed_seeds(make, tmp_path):
    make("corpora")
    make("clean")
    assert [file.name for file in (tmp_path / "build").iterdir()] == ["seeds.tsv"]
