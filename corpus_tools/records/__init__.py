"""The record, and its JSONL store."""

from corpus_tools.records.record import (
    ROLES,
    UNREVIEWED,
    LabelOrigin,
    QuantityPhrase,
    Record,
    Span,
    Spans,
    Triple,
    Words,
)
from corpus_tools.records.store import dump, dumps, iter_load, load, loads

__all__ = [
    "ROLES",
    "UNREVIEWED",
    "LabelOrigin",
    "QuantityPhrase",
    "Record",
    "Span",
    "Spans",
    "Triple",
    "Words",
    "dump",
    "dumps",
    "iter_load",
    "load",
    "loads",
]
