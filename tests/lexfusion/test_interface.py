import subprocess
import sys

import pytest

import lexfusion
from tests.support import labelled

RECORD = labelled("a", "<b>上调工资</b>就是加薪", "加薪=上调+工资")


def python(code, **options):
    return subprocess.run([sys.executable, *code], capture_output=True, text=True, **options)


@pytest.mark.parametrize("format", ["jsonl", "brat", "conll"])
def test_write_and_read(tmp_path, format):
    assert lexfusion.write([RECORD], tmp_path / "out", format) == 1
    assert list(lexfusion.read(tmp_path / "out", format)) == [RECORD]


def test_help_imports_no_heavy_library():
    code = "import sys; from lexfusion.cli.app import run; run(['--help']); print(*sys.modules)"
    output = python(["-c", code], check=True).stdout
    assert "annotate" in output
    assert not {"torch", "transformers", "pandas", "jieba", "numpy", "bs4"} & set(output.split())


def test_a_users_own_models_file_is_named(tmp_path):
    (tmp_path / "models.py").touch()
    (tmp_path / "script.py").write_text("import lexfusion")
    error = python([tmp_path / "script.py"]).stderr
    assert f"{tmp_path / 'models.py'} hides lexfusion's own package 'models'" in error


@pytest.mark.parametrize(
    "arguments", [["nonsense"], ["label", "in.txt"], ["show", "absent.jsonl"], ["stats", "absent"]]
)
def test_a_mistake_gives_one_line_and_status_2(cli, arguments):
    result = cli(*arguments)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)


def test_show_prints_and_writes_a_page(cli, tmp_path):
    lexfusion.write([lexfusion.Record("b", "没有标注"), RECORD], tmp_path / "in.jsonl")
    printed = cli("show", tmp_path / "in.jsonl", "--labelled").out
    assert "<b>上调工资</b>" in printed
    assert "没有标注" not in printed
    cli("show", tmp_path / "in.jsonl", "--html", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "没有标注" in page
    assert "&lt;b&gt;" in page


def test_sample_leaves_out_what_is_labelled(cli, tmp_path):
    lexfusion.write([RECORD], tmp_path / "done.jsonl")
    (tmp_path / "in.txt").write_text(f"{RECORD.text}\n新的一段\n", encoding="utf-8")
    options = ["--count", 5, "--exclude", tmp_path / "done.jsonl", "-o", tmp_path / "out.jsonl"]
    cli("sample", tmp_path / "in.txt", *options)
    assert [record.text for record in lexfusion.read(tmp_path / "out.jsonl")] == ["新的一段"]
