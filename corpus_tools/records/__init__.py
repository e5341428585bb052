"""The record, and its JSONL store."""

from corpus_tools.records.record import (
    ROLES,
    LabelOrigin,
    QuantityPhrase,
    Record,
    Span,
    Triple,
    Words,
)
from corpus_tools.records.store import dump, dumps, iter_load, load, loads

__all__ = [
    "ROLES",
    "LabelOrigin",
    "QuantityPhrase",
    "Record",
    "Span",
    "Triple",
    "Words",
    "dump",
    "dumps",
    "iter_load",
    "load",
    "loads",
]
