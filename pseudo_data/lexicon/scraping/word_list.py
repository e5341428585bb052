"""The words to look up: a word a line, several on a line, or a column of a table."""

import re
from collections.abc import Iterator

from corpus_tools.errors import LexfusionError
from corpus_tools.files.tables import DELIMITERS, split_rows
from corpus_tools.files.text import StrPath, display_name, read_lines
from corpus_tools.progress import Tally
from pseudo_data.lexicon.columns import (
    GLOSS_NAMES,
    MAX_WORD_CHARS,
    SAMPLE_LINES,
    WORD_NAMES,
    column_names,
    find_column,
)

_SEPARATOR = re.compile(r'[\s\u200b\ufeff,，、;；|"]+')
_HAN = re.compile("[\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]")
_OTHER_COLUMNS = GLOSS_NAMES | {"序号", "编号", "词频", "频率", "频次", "词性", "拼音", "备注"}
_CURE = "write a word a line"


def read_words(path: StrPath, encoding: str | None = None, tally: Tally | None = None) -> list[str]:
    """Each word once, in the list's order. A line that starts with `#` is a comment."""
    tally = Tally() if tally is None else tally
    name = display_name(path)
    lines = [
        "" if text.lstrip().startswith("#") else text for _, text in read_lines(path, encoding)
    ]
    words: dict[str, None] = {}
    for line, word in _cells(lines, name):
        if len(word) > MAX_WORD_CHARS:
            problem = f"{word[:20]!r}… is too long for a word"
            raise LexfusionError(problem, path=name, line=line, cure=_CURE)
        if word in words:
            tally["repeated words dropped"] += 1
        elif any(map(str.isalnum, word)):  # ".." would name another page
            words[word] = None
    if not words:
        raise LexfusionError("holds no word", path=name, cure=_CURE)
    return list(words)


def _cells(lines: list[str], name: str) -> Iterator[tuple[int, str]]:
    if header := _find_header(lines):
        skipped, delimiter, column = header
        for line, cells in split_rows(enumerate(lines[skipped:]), delimiter, name, skipped + 1):
            yield line, cells[column] if column < len(cells) else ""
        return
    for line, text in enumerate(lines, 1):
        if text.lstrip().startswith(('{"', '["', "[{")):
            raise LexfusionError("is JSON, not a word list", path=name, line=line, cure=_CURE)
        first = text.strip().split("\t")[0]
        # Beside Chinese words, the rest is frequencies and tags, as in jieba's dictionaries.
        chinese = [token for token in _SEPARATOR.split(first) if _HAN.search(token)]
        yield from ((line, word) for word in chinese or [first.strip('", ')])


def _find_header(lines: list[str]) -> tuple[int, str, int] | None:
    """(The lines up to the header's end, the separator, the column of the words)."""
    for number, line in enumerate(lines[:SAMPLE_LINES], 1):
        for delimiter in sorted(DELIMITERS, key=line.count, reverse=True):
            names = column_names(line, delimiter)
            column = find_column(names, WORD_NAMES)
            # 词语 alone may be a word to look up; it names a column only beside another name.
            if column is not None and (
                names[column].isascii() or _OTHER_COLUMNS.intersection(names)
            ):
                return number, delimiter, column
    return None
