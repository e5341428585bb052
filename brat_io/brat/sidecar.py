"""The small JSON file beside a document that holds the fields for which BRAT has no room."""

import hashlib
import json
from dataclasses import replace
from typing import Any

from brat_io.brat.rendering import CARRIED_FIELD, carried
from corpus_tools.concepts import CANDIDATE
from corpus_tools.errors import LexfusionError
from corpus_tools.records import LabelOrigin, Record
from corpus_tools.records.schema import record_from_json, record_to_json

SUFFIX = ".lexfusion.json"


def sidecar_of(record: Record, name: str) -> dict[str, Any]:
    """What a document called `name` would not tell by itself. BRAT's own have no such fields."""
    fields = _without_content(record_to_json(record))
    if carried(record, "lines") is not None or carried(record, "conf") is not None:
        del fields[CARRIED_FIELD]
    if record.doc == record.id:
        del fields["doc"]
    if record.id == name:
        del fields["id"]
    return {"fields": fields, "labels": _digest(record)}


def with_sidecar(record: Record, sidecar: Any) -> Record:
    """The record with its fields back. Labels that were changed in brat are annotators' work."""
    if not isinstance(sidecar, dict) or not isinstance(sidecar.get("fields"), dict):
        raise LexfusionError('holds no "fields"', cure="restore or remove the file")
    bare = record_from_json(
        {"id": record.id, "text": record.text, **_without_content(sidecar["fields"])}
    )
    record = replace(bare, triples=record.triples, ellipses=record.ellipses)
    if sidecar.get("labels") == _digest(record):
        return record
    judged = [
        replace(phrase, extra={k: v for k, v in phrase.extra.items() if k != CANDIDATE})
        for phrase in record.ellipses
    ]
    return replace(record, ellipses=judged).relabelled(record.triples, LabelOrigin.PEOPLE)


def _without_content(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: item for key, item in fields.items() if key not in ("text", "triples", "ellipses")}


def _digest(record: Record) -> str:
    triples = sorted((triple.spans, triple.doubtful) for triple in record.triples)
    ellipses = sorted(json.dumps([p.span, p.concept, p.antecedent]) for p in record.ellipses)
    return hashlib.sha256(json.dumps([triples, ellipses]).encode()).hexdigest()[:16]
