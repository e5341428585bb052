"""Reads a split to its end in spite of bad offsets, so that all of them are found at once."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from corpus_tools.checks.findings import excerpt
from corpus_tools.errors import LexfusionError
from corpus_tools.files.text import read_lines
from corpus_tools.records import ROLES, Record
from corpus_tools.records.schema import phrase_from_json, record_from_json, triple_from_json
from corpus_tools.records.store import parse_json

T = TypeVar("T")

_BREAKS = "，。；！？、：,;!?"


def read_leniently(path: Path, faults: list[str]) -> list[Record]:
    """The records with their sound labels. A line that is no record at all is still an error."""
    records = []
    for number, line in read_lines(path):
        if not line.strip():
            continue
        problems: list[str] = []
        try:
            records.append(_record(parse_json(line), problems))
        except LexfusionError as error:
            raise error.at(path, number) from None
        faults += [f"{path.name}:{number}: {records[-1].id}: {problem}" for problem in problems]
    return records


def misplaced_words(record: Record) -> Iterator[str]:
    """Offsets that lie inside the text, but cannot be those of a word."""
    named = [pair for triple in record.triples for pair in zip(ROLES, triple.spans, strict=True)]
    named += [("quantity", phrase.span) for phrase in record.ellipses]
    named += [("antecedent", p.antecedent) for p in record.ellipses if p.antecedent]
    for role, span in dict.fromkeys(named):
        edges = record.text[span.start], record.text[span.end - 1]
        if any(edge.isspace() or edge in _BREAKS for edge in edges):
            place = excerpt(record.text, span)
            yield f"the {role} word begins or ends with a space or punctuation: {place}"


def _record(value: Any, problems: list[str]) -> Record:
    labels = {}
    if isinstance(value, dict):
        keys = [key for key in ("triples", "ellipses") if isinstance(value.get(key), list)]
        labels = {key: value.pop(key) for key in keys}
    record = record_from_json(value)

    def sound(key: str, parse: Callable[[Any, str], T]) -> Iterator[T]:
        for label in labels.get(key, ()):
            try:
                yield parse(label, record.text)
            except LexfusionError as error:
                problems.append(error.problem)

    record.triples = list(sound("triples", triple_from_json))
    record.ellipses = list(sound("ellipses", phrase_from_json))
    return record
