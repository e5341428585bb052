"""Deals whole documents to train, dev and test, so that no text is on both sides of a measure."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from corpus_tools.errors import LexfusionError
from corpus_tools.progress import Tally, log
from corpus_tools.records import Record
from corpus_tools.records.fields import is_augmented
from corpus_tools.reserve import Reservation, is_reserved
from corpus_tools.splits.copies import CopyFinder, paragraphs_and_documents
from corpus_tools.splits.dealing import Draw, Story, draw, draw_disjoint, lot
from corpus_tools.splits.folder import SPLITS
from corpus_tools.splits.groups import Groups
from corpus_tools.splits.units import count_cases, units

DEV_SHARE = 0.23  # the paper's: 2,213 of 9,613 pseudo cases
TEST_SHARE = 0.1

# A paragraph that a few documents share shows that they are reprints of one story. One that more
# of them share is a byline or a disclaimer, and says nothing of the rest of each document.
MOST_REPRINTS = 5

_FOR_DISJOINT = "paragraphs left out to keep the splits disjoint"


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
                "cases": count_cases(records),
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
    disjoint: str | None = None,
) -> Corpus:
    """Split `records`. The shares are of cases: test's of all, and dev's of what test leaves.

    Without `test`, the reserved paragraphs are the test split, or else it is drawn too.
    With `disjoint`, no `triple`, or no `fusion` word, is a case in two splits.
    """
    left_out: Tally = Counter()
    given = distinct(records, left_out)
    reserved = [record for record in given if is_reserved(record, reservation)]
    free = [record for record in given if not is_reserved(record, reservation)]
    settings: dict[str, Any] = {"seed": seed, "dev_share": dev_share}
    if test is not None:
        settings["test"], held = "given", distinct(test, left_out)
        left_out["reserved paragraphs left out"] += len(reserved)
    elif reserved:
        settings["test"], held = "reserved documents of the input", reserved
    else:
        settings |= {"test": "drawn from the input", "test_share": test_share}
        held = []

    finder = CopyFinder()
    reprints = _reprints(free, held, finder)
    free = _apart_from(held, free, reprints, left_out)
    if disjoint:
        settings["disjoint"], free = disjoint, _unseen_in(held, free, disjoint, left_out)
    if not (stories := _shuffled_stories(free, reprints, seed)):
        raise LexfusionError(
            "no paragraph is left for train and dev",
            cure="give an input with documents that are not reserved, and unlike the test split's",
        )

    def deal(stories: list[Story], share: float) -> Draw:
        sides = draw_disjoint(stories, share, disjoint, seed) if disjoint else draw(stories, share)
        left_out[_FOR_DISJOINT] += sum(map(len, stories)) - sum(map(len, sides[0] + sides[1]))
        return sides

    if "test_share" in settings:
        drawn, stories = deal(stories, test_share)
        held = _real(_in_order(drawn, free), left_out)
    dev, train = (_in_order(side, free) for side in deal(stories, dev_share))
    splits = dict(zip(SPLITS, (train, _real(dev, left_out), held), strict=True))
    return Corpus(_without_copies(splits, finder, left_out), settings, +left_out)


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


def _reprints(
    records: Sequence[Record], test: Sequence[Record], finder: CopyFinder
) -> list[tuple[set[str], bool]]:
    """For each text, boilerplate aside: the documents with a copy, and whether test has one."""
    ours, theirs = (list(paragraphs_and_documents(side)) for side in (records, test))
    family = finder.families(passage for passage, _ in ours + theirs)
    in_test = {family[passage] for passage, _ in theirs}
    holders = defaultdict(set)
    for passage, (record, *_) in ours:
        holders[family[passage]].add(record.doc)
    return [(docs, text in in_test) for text, docs in holders.items() if len(docs) <= MOST_REPRINTS]


def _apart_from(
    test: Sequence[Record],
    records: Sequence[Record],
    reprints: Iterable[tuple[set[str], bool]],
    tally: Tally,
) -> list[Record]:
    """Drop test documents, also where they go by another name, as after a trip through BRAT."""
    ids = {record.id for record in test}
    documents = {record.doc for record in test}
    documents.update(record.doc for record in records if record.id in ids)
    documents.update(doc for docs, in_test in reprints if in_test for doc in docs)
    kept = [record for record in records if record.doc not in documents]
    tally["paragraphs of test documents left out"] += len(records) - len(kept)
    return kept


def _unseen_in(
    test: Sequence[Record], records: Sequence[Record], disjoint: str, tally: Tally
) -> list[Record]:
    taken = {unit for record in test for unit in units(record, disjoint)}
    kept = [record for record in records if taken.isdisjoint(units(record, disjoint))]
    tally[_FOR_DISJOINT] += len(records) - len(kept)
    return kept


def _real(records: Sequence[Record], tally: Tally) -> list[Record]:
    """Nobody wrote an augmented copy, so a score on one measures nothing."""
    kept = [record for record in records if not is_augmented(record)]
    tally["augmented copies left out of dev and test"] += len(records) - len(kept)
    return kept


def _without_copies(
    splits: dict[str, list[Record]], finder: CopyFinder, tally: Tally
) -> dict[str, list[Record]]:
    """Drop what `check` would find. That shortens documents, so look until nothing is found."""
    while leaks := finder.leaks(splits):
        exact = {record.id for leak in leaks if leak.exact for record in leak.records}
        near = {record.id for leak in leaks for record in leak.records} - exact
        if not exact and any(_is_mostly(near, splits[name]) for name in ("train", "dev")):
            log.warning("most of a split is near-copies: they are kept, and `check` will fail")
            break
        gone = exact or near
        tally["copies of another split's paragraphs left out"] += len(gone)
        for name in ("train", "dev"):
            splits[name] = [record for record in splits[name] if record.id not in gone]
    return splits


def _is_mostly(ids: set[str], records: Sequence[Record]) -> bool:
    """Then the input is a template filled in, and to drop its copies would be to drop it all."""
    return 2 * sum(record.id in ids for record in records) > len(records)


def _shuffled_stories(
    records: Sequence[Record], reprints: Iterable[tuple[set[str], bool]], seed: int
) -> list[Story]:
    """Ordered by a hash of the name, so that a corpus that grows keeps most of its dev split."""
    groups = Groups[str]()
    for (first, *others), _ in reprints:
        for other in others:
            groups.join(first, other)
    stories = defaultdict(list)
    for record in records:
        stories[groups.leader(record.doc)].append(record)
    return sorted(stories.values(), key=lambda story: lot(min(r.doc for r in story), seed))


def _in_order(stories: Iterable[Story], records: Iterable[Record]) -> list[Record]:
    ids = {record.id for story in stories for record in story}
    return [record for record in records if record.id in ids]
