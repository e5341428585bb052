"""Deals whole documents to train, dev and test, so that no text is on both sides of a measure."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from corpus_tools.errors import LexfusionError
from corpus_tools.progress import Tally
from corpus_tools.records import Record
from corpus_tools.reserve import Reservation, text_digest
from corpus_tools.splits.folder import SPLITS

DEV_SHARE = 0.23  # the paper's: 2,213 of 9,613 pseudo cases
TEST_SHARE = 0.1

# A paragraph that a few documents share shows that they are reprints of one story. One that more
# of them share is a byline or a disclaimer, and says nothing of the rest of each document.
MOST_REPRINTS = 5

Story = list[Record]  # a document, with its reprints


@dataclass(frozen=True)
class Corpus:
    splits: dict[str, list[Record]]
    settings: dict[str, Any]
    left_out: Tally

    def manifest(self) -> dict[str, Any]:
        counts = {
            name: {
                "documents": len({record.doc for record in records}),
                "paragraphs": len(records),
                "cases": _count_cases(records),
            }
            for name, records in self.splits.items()
        }
        return {"settings": self.settings, "counts": counts, "left_out": dict(self.left_out)}


def split_corpus(
    records: Iterable[Record],
    test: Iterable[Record] | None = None,
    *,
    seed: int = 0,
    dev_share: float = DEV_SHARE,
    test_share: float = TEST_SHARE,
    reservation: Reservation | None = None,
) -> Corpus:
    """Split `records`. The shares are of cases: test's of all, and dev's of what test leaves.

    Without `test`, the reserved paragraphs are the test split, or else it is drawn too.
    """
    left_out: Tally = Counter()
    free, reserved = (reservation or Reservation()).partition(distinct(records, left_out))
    settings: dict[str, Any] = {"seed": seed, "dev_share": dev_share}
    if test is not None:
        settings["test"], held = "given", distinct(test, left_out)
        left_out["reserved paragraphs left out"] += len(reserved)
    elif reserved:
        settings["test"], held = "reserved documents of the input", reserved
    else:
        settings |= {"test": "drawn from the input", "test_share": test_share}
        held = []

    stories = _shuffled_stories(_apart_from(held, free, left_out), seed)
    if not stories:
        raise LexfusionError(
            "no paragraph is left for train and dev",
            cure="give an input with documents that are neither in the test split nor reserved",
        )
    if "test_share" in settings:
        drawn, stories = _draw(stories, test_share)
        held = _in_order(drawn, free)
    dev_stories, train_stories = _draw(stories, dev_share)
    train = _without_copies(_in_order(train_stories, free), held, left_out)
    dev = _without_copies(_in_order(dev_stories, free), held + train, left_out)
    return Corpus(dict(zip(SPLITS, (train, dev, held), strict=True)), settings, +left_out)


def distinct(records: Iterable[Record], tally: Tally, name: str | None = None) -> list[Record]:
    """Drop a record given twice, and refuse two that only share an id. `name` is their file."""
    by_id: dict[str, Record] = {}
    for record in records:
        if record.id not in by_id:
            by_id[record.id] = record
        elif by_id[record.id] == record:
            tally["repeated records left out"] += 1
        else:
            raise LexfusionError(
                f"two different records have the id {record.id!r}",
                path=name,
                cure="give each paragraph its own id, and adjudicate several labellings of one",
            )
    return list(by_id.values())


def _apart_from(test: Sequence[Record], records: Sequence[Record], tally: Tally) -> list[Record]:
    """Drop test documents, also where they go by another name, as after a trip through BRAT."""
    ids = {record.id for record in test}
    documents = {record.doc for record in test}
    documents.update(record.doc for record in records if record.id in ids)
    reprints = _documents_by_text(records)
    for record in test:
        documents.update(reprints.get(text_digest(record.text), ()))
    kept = [record for record in records if record.doc not in documents]
    tally["paragraphs of test documents left out"] += len(records) - len(kept)
    return _without_copies(kept, test, tally)


def _without_copies(
    records: Sequence[Record], others: Sequence[Record], tally: Tally
) -> list[Record]:
    taken = {text_digest(record.text) for record in others}
    kept = [record for record in records if text_digest(record.text) not in taken]
    tally["copies of another split's paragraphs left out"] += len(records) - len(kept)
    return kept


def _documents_by_text(records: Iterable[Record]) -> dict[str, set[str]]:
    """The documents that hold each text, boilerplate aside."""
    holders = defaultdict(set)
    for record in records:
        holders[text_digest(record.text)].add(record.doc)
    return {digest: docs for digest, docs in holders.items() if len(docs) <= MOST_REPRINTS}


def _shuffled_stories(records: Sequence[Record], seed: int) -> list[Story]:
    """Ordered by a hash of the name, so that a corpus that grows keeps most of its dev split."""
    leader = {record.doc: record.doc for record in records}

    def story_of(doc: str) -> str:
        while leader[doc] != doc:
            leader[doc] = leader[leader[doc]]
            doc = leader[doc]
        return doc

    for documents in _documents_by_text(records).values():
        names = {story_of(doc) for doc in documents}
        leader.update(dict.fromkeys(names, min(names)))
    stories = defaultdict(list)
    for record in records:
        stories[story_of(record.doc)].append(record)
    order = sorted(stories, key=lambda doc: hashlib.sha256(f"split {seed} {doc}".encode()).digest())
    return [stories[name] for name in order]


def _draw(stories: Sequence[Story], share: float) -> tuple[list[Story], list[Story]]:
    """(drawn, rest): `share` of the cases, and the same share of the stories that hold none."""
    with_cases = _fill([s for s in stories if _count_cases(s)], share, _count_cases)
    without = _fill([s for s in stories if not _count_cases(s)], share, len)
    return with_cases[0] + without[0], with_cases[1] + without[1]


def _fill(
    stories: Sequence[Story], share: float, size: Callable[[Story], int]
) -> tuple[list[Story], list[Story]]:
    """Take each story that brings the total nearer its target, and leave neither side empty."""
    missing = share * sum(map(size, stories))
    drawn: list[Story] = []
    rest: list[Story] = []
    for story in stories:
        if size(story) < 2 * missing and len(drawn) < len(stories) - 1:
            drawn.append(story)
            missing -= size(story)
        else:
            rest.append(story)
    if share and not drawn and len(rest) > 1:
        drawn.append(rest.pop(rest.index(min(rest, key=size))))
    return drawn, rest


def _in_order(stories: Iterable[Story], records: Iterable[Record]) -> list[Record]:
    ids = {record.id for story in stories for record in story}
    return [record for record in records if record.id in ids]


def _count_cases(records: Iterable[Record]) -> int:
    return sum(len({triple.spans for triple in record.cases}) for record in records)
