"""JSONL, a record a line, streamed both ways."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from corpus_tools.errors import LexfusionError
from corpus_tools.files.atomic import write_text
from corpus_tools.files.text import StrPath, display_name, read_lines
from corpus_tools.records.record import Record
from corpus_tools.records.schema import record_from_json, record_to_json

_encode = json.JSONEncoder(ensure_ascii=False).encode
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def parse_json(text: str) -> Any:
    """One JSON value. An error's line counts within `text`, and is left out for a single line."""
    try:
        # Files joined with `cat` have a BOM wherever one of them began.
        value = json.loads(text.removeprefix("\ufeff"))
        if _ESCAPED_SURROGATE.search(text):
            _encode(value).encode()
    except json.JSONDecodeError as error:
        raise LexfusionError(
            f"not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})",
            line=error.lineno if "\n" in text else None,
            cure="mend or remove the line",
        ) from None
    except UnicodeEncodeError:
        raise LexfusionError(
            "holds half of a surrogate pair", cure="mend or remove the broken character"
        ) from None
    except (RecursionError, ValueError):
        raise LexfusionError(
            "JSON is nested too deeply, or holds too long a number", cure="mend or remove the line"
        ) from None
    return value


def loads(line: str) -> Record:
    return record_from_json(parse_json(line))


def dumps(record: Record) -> str:
    """One line, without its ending."""
    line = _encode(record_to_json(record))
    # JSON allows these raw, but `str.splitlines` and many editors would break the line there.
    return line.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").replace("\x85", "\\u0085")


def iter_load(path: StrPath, encoding: str | None = None) -> Iterator[Record]:
    """Stream the records of a `.jsonl` or `.jsonl.gz` file, or of `-` (stdin)."""
    for number, line in read_lines(path, encoding):
        if line.strip():
            try:
                yield loads(line)
            except LexfusionError as error:
                raise error.at(display_name(path), number) from None


def load(path: StrPath, encoding: str | None = None) -> list[Record]:
    return list(iter_load(path, encoding))


def dump(records: Iterable[Record], path: StrPath) -> int:
    """Write the records, whole or not at all, and return how many there were."""
    count = 0
    with write_text(path) as stream:
        for record in records:
            stream.write(dumps(record) + "\n")
            count += 1
    return count
