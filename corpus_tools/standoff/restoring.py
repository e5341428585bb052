"""Standoff lines back to records, with text from the user's own copy of the corpus."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from corpus_tools.errors import LexfusionError
from corpus_tools.files.text import StrPath, display_name, read_lines
from corpus_tools.progress import Tally
from corpus_tools.records import Record
from corpus_tools.records.schema import record_from_json, record_to_json
from corpus_tools.records.store import parse_json
from corpus_tools.standoff.fields import give_back, is_withheld, mark_of, parts
from corpus_tools.standoff.stripping import text_hash
from corpus_tools.standoff.swaps import SWAP, apply_swaps

_SAME_CORPUS = "give the corpus that these labels were made on, unaltered"

Line = dict[str, Any]


class _Sources:
    """What the lines need of a corpus that may be far too large to hold."""

    def __init__(self, lines: Sequence[Line], records: Iterable[Record]) -> None:
        self.texts: dict[str, str] = {}
        self.values: dict[str, Any] = {}
        self.documents: dict[str, str] = {}
        hashes = {_hash(part) for line in lines for part in (line, line.get(SWAP, line))}
        ids = {str(line["id"]) for line in lines}
        marks = {
            v for line in lines for part in parts(line) for v in part.values() if is_withheld(v)
        }
        for record in records:
            if (digest := text_hash(record.text)) in hashes:
                self.texts[digest] = record.text
                if marks:
                    self._keep_values(record, marks)
            if record.id in ids and (digest in hashes or record.id not in self.documents):
                self.documents[record.id] = record.doc

    def text_of(self, line: Line) -> str | None:
        if _hash(line) in self.texts or SWAP not in line:
            return self.texts.get(_hash(line))
        if (original := self.texts.get(_hash(line[SWAP]))) is None:
            return None
        text = apply_swaps(original, line[SWAP].get("words"))
        return text if text_hash(text) == _hash(line) else None

    def why_not(self, line: Line) -> str:
        if str(line["id"]) in self.documents:
            return (
                f"the text of paragraph {line['id']} is not the one that was labelled "
                "(its sha256 differs)"
            )
        return f"paragraph {line['id']} is not in the corpus"

    def _keep_values(self, record: Record, marks: set[str]) -> None:
        for value in (value for part in parts(record_to_json(record)) for value in part.values()):
            if (mark := mark_of(value)) in marks:
                self.values[mark] = value


def restore(path: StrPath, records: Iterable[Record]) -> list[Record]:
    """The labels in `path`, in its order, on the text of the `records`.

    The corpus says which document a paragraph is in, so that a split sees one name for it.
    """
    lines = list(_read(path))
    sources = _Sources([line for _, line in lines], records)
    [restored] = _join({display_name(path): lines}, sources, Tally(), skip_missing=False)
    return [
        replace(record, doc=sources.documents.get(record.id, record.doc)) for record in restored
    ]


def restore_files(
    paths: Sequence[StrPath], records: Iterable[Record], tally: Tally, *, skip_missing: bool = False
) -> list[list[Record]]:
    """Each file's records as they were stripped, after one pass over the corpus.

    A paragraph is known by its hash alone, so its id, its file and its place do not matter.
    """
    files = {display_name(path): list(_read(path)) for path in paths}
    sources = _Sources([line for lines in files.values() for _, line in lines], records)
    return _join(files, sources, tally, skip_missing)


def _join(
    files: dict[str, list[tuple[int, Line]]], sources: _Sources, tally: Tally, skip_missing: bool
) -> list[list[Record]]:
    restored: dict[str, list[Record]] = {name: [] for name in files}
    missing = []
    for name, lines in files.items():
        for number, line in lines:
            try:
                if (text := sources.text_of(line)) is None:
                    missing.append((name, number, line))
                else:
                    restored[name].append(_record(line, text, sources, tally))
            except LexfusionError as error:
                raise error.at(name, number) from None
    found = sum(map(len, restored.values()))
    if missing and not (skip_missing and found):
        name, number, line = missing[0]
        problem = f"{sources.why_not(line)}: {len(missing):,} not found, {found:,} found"
        cure = _SAME_CORPUS + (", or add --skip-missing to `lexfusion restore`" if found else "")
        raise LexfusionError(problem, path=name, line=number, cure=cure)
    if missing:
        tally["paragraphs left out that the input does not have"] += len(missing)
    return list(restored.values())


def _record(line: Line, text: str, sources: _Sources, tally: Tally) -> Record:
    del line["sha256"]
    if line.pop(SWAP, None):
        tally["augmented copies made again"] += 1
    give_back(line, text, sources.values, tally)
    return record_from_json(line | {"text": text})


def _hash(part: Line) -> str:
    return str(part.get("sha256")).lower()


def _read(path: StrPath) -> Iterator[tuple[int, Line]]:
    for number, text in read_lines(path):
        if not text.strip():
            continue
        try:
            line = parse_json(text)
            is_line = isinstance(line, dict) and line.keys() >= {"id", "sha256"}
            if not (is_line and isinstance(line.get(SWAP, {}), dict)):
                raise LexfusionError("not standoff labels", cure='give "id" and "sha256"')
        except LexfusionError as error:
            raise error.at(display_name(path), number) from None
        yield number, line
