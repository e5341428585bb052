"""Delimited tables that survive a trip through a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest

from corpus_tools.errors import LexfusionError
from corpus_tools.files.atomic import write_text
from corpus_tools.files.text import StrPath, display_name, read_lines

DELIMITERS = "\t,;|，"
_HEADER_SEARCH_LINES = 30
_INVISIBLE = "\u200b\ufeff"  # come along with words that are pasted from a web page
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def read_table(
    path: StrPath, required: Sequence[str], encoding: str | None = None
) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield (line number, cells by column name) for each row that is not empty.

    The header is the first line that names the `required` columns, in any letter case and with any
    usual separator. The required names come back in lower case, and others as the user wrote them.
    """
    name = display_name(path)
    lines = read_lines(path, encoding)
    header_line, delimiter, columns = _find_header(lines, required, name)
    for line, cells in split_rows(lines, delimiter, name, header_line + 1):
        if any(cells[len(columns) :]):
            raise LexfusionError(
                f"{len(cells)} cells under {len(columns)} column names",
                path=name,
                line=line,
                cure="name every column, and quote a cell that holds the separator",
            )
        row = dict(zip_longest(columns, cells, fillvalue=""))
        row.pop("", None)
        yield line, row


def split_rows(
    lines: Iterable[tuple[int, str]], delimiter: str, name: str, first_line: int = 1
) -> Iterator[tuple[int, list[str]]]:
    """Yield (line number, trimmed cells) for each row that is not empty."""
    reader = csv.reader(
        (f"{text}\n" for _, text in lines), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    line = first_line
    try:
        for row in reader:
            cells = [cell.strip().strip(_INVISIBLE).strip() for cell in row]
            if "'" in "".join(cells):
                cells = list(map(_unguard, cells))
            if any(cells):
                yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise LexfusionError(
            f"a cell cannot be read ({error})", path=name, line=line, cure="check its quotes"
        ) from None


def write_table(
    path: StrPath, columns: Sequence[str], rows: Iterable[Mapping[str, object]]
) -> None:
    """Write TSV, or for a `.csv` name the CSV with a BOM that Excel opens at a double click."""
    for_excel = str(path).lower().endswith(".csv")
    with write_text(path, "utf-8-sig" if for_excel else "utf-8") as stream:
        writer = csv.writer(stream, delimiter="," if for_excel else "\t", lineterminator="\n")
        writer.writerow(map(guard_formula, columns))
        writer.writerows([guard_formula(row.get(column)) for column in columns] for row in rows)


def guard_formula(cell: object) -> object:
    """Keep text that a spreadsheet would run as a formula text, with a leading apostrophe."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _find_header(
    lines: Iterator[tuple[int, str]], required: Sequence[str], name: str
) -> tuple[int, str, list[str]]:
    nearest: tuple[list[str], int] = (list(required), 1)  # the fewest names lacking, and where
    for line, text in lines:
        for delimiter in DELIMITERS:
            cells = [_unguard(cell.strip().strip('"').strip()) for cell in text.split(delimiter)]
            lacking = [column for column in required if column not in map(str.lower, cells)]
            if len(lacking) < len(nearest[0]):
                nearest = lacking, line
            if not lacking:
                [(_, cells)] = split_rows([(line, text)], delimiter, name, line)
                columns = [cell.lower() if cell.lower() in required else cell for cell in cells]
                _refuse_repeats(columns, name, line)
                return line, delimiter, columns
        if line >= _HEADER_SEARCH_LINES:
            break
    lacking, line = nearest
    found_some = len(lacking) < len(required)
    problem = f"the header has no column {' or '.join(lacking)}" if found_some else "no header row"
    cure = f"name the columns {', '.join(required)}"
    raise LexfusionError(problem, path=name, line=line, cure=cure)


def _refuse_repeats(columns: Sequence[str], name: str, line: int) -> None:
    seen = set()
    for column in filter(None, columns):
        if column.lower() in seen:
            raise LexfusionError(
                f"two columns are named {column!r}", path=name, line=line, cure="rename one"
            )
        seen.add(column.lower())
