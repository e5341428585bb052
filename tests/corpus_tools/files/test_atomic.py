import gzip

import pytest

from corpus_tools.errors import LexfusionError
from corpus_tools.files.atomic import write_folder, write_text
from corpus_tools.files.manifest import read_manifest, write_manifest


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "out.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), write_text(path) as stream:
        stream.write("new")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.txt", "old")]


def test_stdout_gets_nothing_from_a_failed_write(capfd):
    with pytest.raises(LexfusionError), write_text("-") as stream:
        stream.write("half")
        stream.flush()
        raise LexfusionError("stop")
    assert capfd.readouterr().out == ""


def test_gzip_bytes_do_not_depend_on_the_name(tmp_path):
    for name in ("a.gz", "b.gz"):
        with write_text(tmp_path / name) as stream:
            stream.write("降息")
    assert (tmp_path / "a.gz").read_bytes() == (tmp_path / "b.gz").read_bytes()
    assert gzip.decompress((tmp_path / "a.gz").read_bytes()).decode() == "降息"


def test_a_folder_keeps_the_users_files_and_drops_stale_ones(tmp_path):
    for name in ("notes.md", "old.ann", "same.ann"):
        (tmp_path / name).write_text("before")
    with write_folder(tmp_path, stale=["*.ann"]) as draft:
        (draft / "same.ann").write_text("after")
    found = {file.name: file.read_text() for file in tmp_path.iterdir()}
    assert found == {"notes.md": "before", "same.ann": "after"}


def test_a_newer_or_damaged_manifest_is_explained(tmp_path):
    write_manifest(tmp_path, "model", 2, {})
    assert read_manifest(tmp_path, "model", 2)["version"] == 2
    with pytest.raises(LexfusionError, match="upgrade lexfusion"):
        read_manifest(tmp_path, "model", 1)
    with pytest.raises(LexfusionError, match="does not describe a corpus"):
        read_manifest(tmp_path, "corpus", 2)
    (tmp_path / "manifest.json").write_text("{")
    with pytest.raises(LexfusionError, match="damaged JSON"):
        read_manifest(tmp_path, "model", 2)
