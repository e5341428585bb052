"""Records to standoff lines."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from corpus_tools.errors import LexfusionError
from corpus_tools.files.atomic import write_text
from corpus_tools.files.text import StrPath
from corpus_tools.progress import Tally
from corpus_tools.records import Record
from corpus_tools.records.fields import AUGMENTED_FROM, is_augmented
from corpus_tools.records.schema import record_to_json
from corpus_tools.standoff.fields import withhold
from corpus_tools.standoff.swaps import SWAP, find_swaps


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def restorable(records: Sequence[Record], tally: Tally) -> list[Record]:
    """All but the augmented copies that nobody could make again from the others."""
    recipes = _recipes(records)
    kept = [record for record in records if record.id in recipes or not is_augmented(record)]
    if lost := len(records) - len(kept):
        tally["augmented copies left out that no original gives back"] += lost
    return kept


def strip(records: Iterable[Record], tally: Tally | None = None) -> Iterator[dict[str, Any]]:
    """Each record's standoff line, as a JSON value. `tally` counts what is withheld."""
    records, tally = list(records), Tally() if tally is None else tally
    recipes = _recipes(records)
    for record in records:
        line = record_to_json(record)
        del line["text"]
        try:
            if "sha256" in line:
                raise LexfusionError('it has a "sha256" field of its own', cure="rename that field")
            withhold(line, record.text, tally)
        except LexfusionError as error:
            raise LexfusionError(f"record {record.id}: {error.problem}", cure=error.cure) from None
        if record.id in recipes:
            line[SWAP] = recipes[record.id]
            tally["augmented copies written as word swaps"] += 1
        yield {"id": line["id"], "doc": line["doc"], "sha256": text_hash(record.text)} | line


def dump_lines(lines: Iterable[dict[str, Any]], path: StrPath) -> None:
    with write_text(path) as stream:
        stream.writelines(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)


def _recipes(records: Sequence[Record]) -> dict[str, dict[str, Any]]:
    """For each augmented copy: the hash of its original, and the words to swap there."""
    originals = {record.id: record for record in records if not is_augmented(record)}
    recipes = {}
    for copy in filter(is_augmented, records):
        original = originals.get(str(copy.extra[AUGMENTED_FROM]))
        if original and (swaps := find_swaps(original, copy)) is not None:
            recipes[copy.id] = {"sha256": text_hash(original.text), "words": swaps}
    return recipes
