"""Labels without their text, for corpora whose text may not be passed on.

A line is the record's JSON with `sha256`, the hash of the UTF-8 text, in place of `text`.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from typing import Any

from corpus_tools.errors import LexfusionError
from corpus_tools.files.atomic import write_text
from corpus_tools.files.text import StrPath, display_name, read_lines
from corpus_tools.records import Record
from corpus_tools.records.schema import record_from_json, record_to_json
from corpus_tools.records.store import parse_json

_SAME_CORPUS = "give the corpus that these labels were made on, unaltered"


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def strip(records: Iterable[Record]) -> Iterator[dict[str, Any]]:
    """Each record's standoff line, as a JSON value."""
    for record in records:
        if "sha256" in record.extra:
            raise LexfusionError(
                f'record {record.id} has a "sha256" field of its own', cure="rename that field"
            )
        fields = record_to_json(record)
        del fields["text"]
        yield {"id": record.id, "doc": record.doc, "sha256": text_hash(record.text)} | fields


def dump_standoff(records: Iterable[Record], path: StrPath) -> None:
    with write_text(path) as stream:
        stream.writelines(json.dumps(line, ensure_ascii=False) + "\n" for line in strip(records))


def restore(path: StrPath, records: Iterable[Record]) -> list[Record]:
    """The labels in `path`, in its order, on the text of the `records` with the same ids.

    The corpus says which document a paragraph is in, so that a split sees one name for it.
    """
    name = display_name(path)
    lines = list(_read(path, name))
    wanted = {str(labels["id"]) for _, labels in lines}
    paragraphs: dict[str, dict[str, Record]] = {}
    for record in records:
        if record.id in wanted:
            paragraphs.setdefault(record.id, {})[text_hash(record.text)] = record
    restored = []
    for number, labels in lines:
        try:
            restored.append(_join(labels, paragraphs.get(str(labels["id"]), {})))
        except LexfusionError as error:
            raise error.at(name, number) from None
    return restored


def _read(path: StrPath, name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in read_lines(path):
        if not line.strip():
            continue
        try:
            labels = parse_json(line)
        except LexfusionError as error:
            raise error.at(name, number) from None
        if not (isinstance(labels, dict) and labels.keys() >= {"id", "sha256"}):
            raise LexfusionError(
                "not standoff labels", path=name, line=number, cure='give "id" and "sha256"'
            )
        yield number, labels


def _join(labels: dict[str, Any], by_hash: dict[str, Record]) -> Record:
    if not by_hash:
        raise LexfusionError(f"paragraph {labels['id']} is not in the corpus", cure=_SAME_CORPUS)
    record = by_hash.get(str(labels.pop("sha256")).lower())
    if record is None:
        raise LexfusionError(
            f"the text of paragraph {labels['id']} is not the one that was labelled "
            "(its sha256 differs)",
            cure=_SAME_CORPUS,
        )
    return record_from_json(labels | {"doc": record.doc, "text": record.text})
