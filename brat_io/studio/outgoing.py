"""The task that a record becomes, checked here because the server accepts broken ones."""

import json
from dataclasses import replace

from brat_io.label_studio import record_to_task, task_to_records
from brat_io.studio.projects import Json
from corpus_tools.errors import LexfusionError
from corpus_tools.limits import MAX_TASK_CHARS
from corpus_tools.records import Record
from corpus_tools.records.fields import READING_FIELDS
from corpus_tools.records.schema import record_from_json, record_to_json

# What a model left on a record.
_HINTS = frozenset({"model", "uncertainty", "hard_negatives"})


def has_guess(record: Record) -> bool:
    """Finding nothing is a guess too, where a model did the looking."""
    return bool(record.triples or record.ellipses or record.origin or record.extra.get("model"))


def guesser(record: Record) -> str:
    return str(record.extra.get("model") or record.origin or "unnamed")


def prepared(record: Record, chosen_by: str, blind: bool) -> Record:
    """The record, with how it was chosen and who prefilled it. A blind one keeps no hint."""
    extra = {key: value for key, value in record.extra.items() if key not in READING_FIELDS}
    extra["chosen_by"] = chosen_by
    if blind:
        kept = {key: value for key, value in extra.items() if key not in _HINTS}
        return Record(record.id, record.text, record.doc, extra=kept | {"blind": True})
    if has_guess(record):
        extra["prefilled_by"] = guesser(record)
    return replace(record, extra=extra)


def checked_task(record: Record) -> Json:
    """The task, once it is known to read back as the record's labels."""
    try:
        _check_values(record)
        task = record_to_task(record)
        [read_back] = task_to_records(task)
        if {t.spans for t in read_back.triples} != {t.spans for t in record.triples}:
            raise LexfusionError("its triples cannot be drawn", cure="mend their spans")
    except LexfusionError as error:
        error.problem = f"paragraph {record.id!r}: {error.problem}"
        raise
    if not has_guess(record):
        return {"data": task["data"], "predictions": []}
    task["predictions"][0]["model_version"] = guesser(record)
    return task


def _check_values(record: Record) -> None:
    if not record.text.strip():
        raise LexfusionError("has no text", cure="remove it")
    if len(record.text) > MAX_TASK_CHARS:
        raise LexfusionError(
            f"is longer than the {MAX_TASK_CHARS:,} characters that a task may have",
            cure="split it",
        )
    try:
        record_from_json(json.loads(json.dumps(record_to_json(record), allow_nan=False)))
    except ValueError:
        raise LexfusionError("holds NaN or Infinity", cure="write null instead") from None
