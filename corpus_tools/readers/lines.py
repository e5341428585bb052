"""The formats with a paragraph a line: plain text and JSONL."""

from collections.abc import Iterator

from corpus_tools.errors import LexfusionError
from corpus_tools.readers.base import Blocks, Reading, Source, Unit, digest
from corpus_tools.records import Record, loads
from corpus_tools.records.schema import check_length


def cut_lines(blocks: Blocks, source: Source, reading: Reading) -> Iterator[Unit]:
    """Runs of whole lines. Each ends with the line that brings it to `chunk_chars`."""
    line, pending = 1, ""
    for _, text in blocks:
        pending += text
        start = 0
        while end := pending.find("\n", start + reading.chunk_chars - 1) + 1:
            yield line, "", pending[start:end]
            line += pending.count("\n", start, end)
            start = end
        pending = pending[start:]
    if pending:
        yield line, "", pending


def cut_text(blocks: Blocks, source: Source, reading: Reading) -> Iterator[Unit]:
    """Runs of lines, named after the file's opening, which no move or repacking changes."""
    stem = ""
    for line, _, text in cut_lines(blocks, source, reading):
        if not text.isspace():
            stem = stem or _unique_stem(text, reading)
            yield line, stem, text


def parse_text(unit: Unit, source: Source) -> Iterator[tuple[int, Record]]:
    first, stem, text = unit
    fields = {"file": source.member} if source.member else {}
    for line, paragraph in enumerate(text.split("\n"), first):
        if paragraph.strip():
            try:
                check_length(paragraph)
            except LexfusionError as error:
                raise error.at(source.name, line) from None
            yield line, Record(f"{stem}-{line}", paragraph, "", [], [], None, fields.copy())


def parse_jsonl(unit: Unit, source: Source) -> Iterator[tuple[int, Record]]:
    first, _, text = unit
    for line, value in enumerate(text.split("\n"), first):
        if value.strip():
            try:
                yield line, loads(value)
            except LexfusionError as error:
                raise error.at(source.name, line) from None


def _unique_stem(text: str, reading: Reading) -> str:
    stem = digest(text.lstrip().partition("\n")[0])[:4].hex()
    reading.openings[stem] += 1
    return stem if reading.openings[stem] == 1 else f"{stem}.{reading.openings[stem]}"
