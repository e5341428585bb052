"""A user's table of words and glosses: CSV or TSV, with or without a header."""

import re
from collections.abc import Iterator, Sequence

from corpus_tools.errors import LexfusionError
from corpus_tools.files.tables import DELIMITERS, split_rows
from pseudo_data.lexicon.senses import Entry

WORD_NAMES = frozenset(
    {"word", "words", "headword", "term", "entry", "title", "lemma", "ci", "fusion"}
    | {"词", "词语", "词条", "词目", "词汇", "单词", "字词", "字词名", "字", "汉字"}
    | {"詞", "詞語", "詞條", "詞目", "詞彙", "單詞", "字詞", "字詞名", "漢字"}
)
GLOSS_NAMES = frozenset(
    {"gloss", "glosses", "definition", "definitions", "def", "explanation", "meaning", "text"}
    | {"sense", "释义", "解释", "定义", "词义", "字义", "意思", "含义", "注释", "义项"}
    | {"釋義", "解釋", "定義", "詞義", "字義", "含義", "註釋", "義項"}
)
MAX_WORD_CHARS = 64
SAMPLE_LINES = 30

_CURE = "give each row a word and its gloss, or name those columns word and gloss in a header"
_NOT_A_WORD = re.compile(r"^\d+$|。")  # a row number or a gloss: the columns are not as assumed
_FIRST_CELL = re.compile(rf'\s*(?:"[^"]*"|[^{DELIMITERS}]+?) *([{DELIMITERS}])')


def table_entries(lines: Sequence[str], name: str, source: str) -> Iterator[Entry]:
    header = _find_header(lines)
    skipped, delimiter, names = header or (0, _usual_delimiter(lines), ["word", "gloss"])
    word_at, gloss_at = find_column(names, WORD_NAMES) or 0, find_column(names, GLOSS_NAMES) or 0
    for line, cells in split_rows(enumerate(lines[skipped:]), delimiter, name, skipped + 1):
        if delimiter == "，" and gloss_at == len(names) - 1:  # typed by hand, so never quoted
            cells[gloss_at:] = ["，".join(cells[gloss_at:])] if cells[gloss_at:] else []
        if any(cells[len(names) :]):
            problem = f"{len(cells)} cells in a table of {len(names)} columns"
            cure = f"quote a gloss that holds {delimiter!r}, or name every column in a header"
            raise LexfusionError(problem, path=name, line=line, cure=cure)
        if len(cells) <= max(word_at, gloss_at) and not header:
            raise LexfusionError("a row of one cell", path=name, line=line, cure=_CURE)
        cells += [""] * len(names)
        word = cells[word_at]
        if len(word) > MAX_WORD_CHARS or (not header and _NOT_A_WORD.search(word)):
            problem = f"{word[:20]!r} does not look like a headword"
            raise LexfusionError(problem, path=name, line=line, cure=_CURE)
        yield Entry(word, [cells[gloss_at]], source)


def column_names(line: str, delimiter: str) -> list[str]:
    return [cell.strip().strip('"').strip().lower() for cell in line.split(delimiter)]


def find_column(names: Sequence[str], wanted: frozenset[str]) -> int | None:
    return next((index for index, name in enumerate(names) if name in wanted), None)


def _find_header(lines: Sequence[str]) -> tuple[int, str, list[str]] | None:
    """(The lines up to the header's end, the separator, the column names)."""
    for number, line in enumerate(lines[:SAMPLE_LINES], 1):
        for delimiter in DELIMITERS:
            names = column_names(line, delimiter)
            if WORD_NAMES.intersection(names) and GLOSS_NAMES.intersection(names):
                return number, delimiter, names
        if _is_data(line) and number > 1 and _is_data(lines[number - 2]):
            break  # two entries in a row: a later "词语,解释" is an entry too
    return None


def _is_data(line: str) -> bool:
    return bool(_FIRST_CELL.match(line)) and line.rstrip('" ').endswith("。")


def _usual_delimiter(lines: Sequence[str]) -> str:
    """The separator that most often ends the first cell. Glosses hold the others freely."""
    found = [match[1] for line in lines[:1000] if (match := _FIRST_CELL.match(line[:200]))]
    return max(DELIMITERS, key=found.count)
