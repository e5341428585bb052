"""Pairs each gold paragraph with its prediction, and checks that they are the same text."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from os.path import commonprefix
from typing import Generic, TypeVar

from corpus_tools.errors import LexfusionError
from corpus_tools.records import Record

Label = TypeVar("Label")

_UNIQUE_IDS = "give each paragraph its own id"


@dataclass(frozen=True, slots=True)
class Matching(Generic[Label]):
    """Each gold paragraph with the labels predicted for it, and what found no partner."""

    pairs: list[tuple[Record, list[Label]]]
    without_prediction: int
    not_in_gold: int


def index_gold(gold: Iterable[Record], name: str | None = None) -> dict[str, Record]:
    by_id: dict[str, Record] = {}
    for record in gold:
        if record.id in by_id:
            raise LexfusionError(
                f"the gold id {record.id!r} occurs twice", path=name, cure=_UNIQUE_IDS
            )
        by_id[record.id] = record
    return by_id


def match(
    gold: dict[str, Record],
    predicted: Iterable[Record],
    name: str | None,
    labels: Callable[[Record], list[Label]],
) -> Matching[Label]:
    """Stream `predicted`, which may be far larger than the gold set. `name` is its file."""
    guesses: dict[str, list[Label]] = {}
    not_in_gold = 0
    for record in predicted:
        if record.id not in gold:
            not_in_gold += 1
        elif record.id in guesses:
            raise LexfusionError(
                f"the predicted id {record.id!r} occurs twice", path=name, cure=_UNIQUE_IDS
            )
        else:
            _check_text(gold[record.id], record, name)
            guesses[record.id] = labels(record)
    if not_in_gold and not guesses:
        raise LexfusionError(
            "the predictions have no id in common with the gold paragraphs",
            path=name,
            cure="predict on the gold file itself, so that the ids are kept",
        )
    pairs = [(record, guesses.get(record.id, [])) for record in gold.values()]
    return Matching(pairs, len(gold) - len(guesses), not_in_gold)


def _check_text(gold: Record, predicted: Record, name: str | None) -> None:
    if gold.text != predicted.text:
        offset = len(commonprefix([gold.text, predicted.text]))  # noqa: RUF071
        raise LexfusionError(
            f"the text of {gold.id!r} differs from the gold text at offset {offset}",
            path=name,
            cure="predict on the gold file itself, and leave its text as it is",
        )
