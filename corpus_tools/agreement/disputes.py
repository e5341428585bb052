"""Gold labels that a model confidently contradicts: the first places to look for a slip."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from corpus_tools.files.tables import write_table
from corpus_tools.files.text import StrPath
from corpus_tools.records import Record, Triple

LEAST_CONFIDENCE = 0.7
REJECTED = "in gold, not found by the model"
MISSING = "found by the model, not in gold"


@dataclass(frozen=True)
class Dispute:
    record: Record
    triple: Triple
    problem: str
    confidence: float


def find_disputes(
    pairs: Iterable[tuple[Record, Record]], least_confidence: float = LEAST_CONFIDENCE
) -> list[Dispute]:
    """From (gold, predicted) pairs, the disputes, with the model's surest first."""
    disputes = (dispute for gold, predicted in pairs for dispute in _disputes(gold, predicted))
    confident = (dispute for dispute in disputes if dispute.confidence >= least_confidence)
    return sorted(confident, key=lambda dispute: -dispute.confidence)


def save_disputes(disputes: Iterable[Dispute], path: StrPath) -> None:
    rows = (
        {
            "confidence": round(dispute.confidence, 3),
            "problem": dispute.problem,
            "triple": str(dispute.triple.words(dispute.record.text)),
            "at": dispute.triple.fusion.start,
            "id": dispute.record.id,
            "text": dispute.record.text,
        }
        for dispute in disputes
    )
    write_table(path, ["confidence", "problem", "triple", "at", "id", "text"], rows)


def _disputes(gold: Record, predicted: Record) -> Iterator[Dispute]:
    found = {triple.spans for triple in predicted.triples}
    known = {triple.spans for triple in gold.triples}
    # A triple that was not found has no score. Full uncertainty is a toss of a coin.
    uncertainty = predicted.extra.get("uncertainty")
    sure_of_the_rest = 1 - uncertainty / 2 if isinstance(uncertainty, int | float) else 1.0
    for triple in gold.cases:
        if triple.spans not in found:
            yield Dispute(gold, triple, REJECTED, sure_of_the_rest)
    for triple in predicted.cases:
        if triple.spans not in known:
            yield Dispute(gold, triple, MISSING, 1.0 if triple.score is None else triple.score)
