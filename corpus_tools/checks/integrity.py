"""The checks that fail: with any of these faults, a score on the corpus is wrong."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from corpus_tools.checks.findings import Finding, Splits, Status, finding
from corpus_tools.checks.offsets import misplaced_words
from corpus_tools.records import Record
from corpus_tools.reserve import Reservation, is_reserved
from corpus_tools.splits.copies import CopyFinder, Leak
from corpus_tools.splits.units import units

K = TypeVar("K", bound=Hashable)

_SPLIT_AGAIN = "build the splits with `lexfusion split`"


def offsets(corpus: Splits, unreadable: Sequence[str]) -> Finding:
    misplaced = [
        f"{split} {record.id}: {problem}"
        for split, records in corpus.items()
        for record in records
        for problem in misplaced_words(record)
    ]
    cure = "count code points, end exclusive, on the unaltered text"
    return finding("offsets", Status.FAIL, [*unreadable, *misplaced], "bad offsets", cure)


def ids(corpus: Splits) -> Finding:
    places = _places(corpus, lambda record: [record.id])
    repeated = (f"{name}: in {', '.join(where)}" for name, where in places if len(where) > 1)
    return finding("ids", Status.FAIL, repeated, "repeated ids", "give each paragraph its own id")


def documents(corpus: Splits) -> Finding:
    shared = _in_two_splits(corpus, lambda record: [record.doc])
    return finding("documents", Status.FAIL, shared, "documents in two splits", _SPLIT_AGAIN)


def copies(corpus: Splits) -> Finding:
    leaks = map(_describe, CopyFinder().leaks(corpus))
    what = "copies or near-copies in two splits"
    return finding("copies", Status.FAIL, leaks, what, _SPLIT_AGAIN)


def reserved(corpus: Splits, reservation: Reservation | None) -> Finding:
    strays = {
        (split, record.doc): f"{split} {record.id}, of the document {record.doc}"
        for split in ("train", "dev")
        for record in corpus[split]
        if is_reserved(record, reservation)
    }
    note = "" if reservation else " (by the records' own marks: no reservation was given)"
    what, cure = "reserved documents outside test", f"{_SPLIT_AGAIN} and --reserved"
    return finding("reserved", Status.FAIL, strays.values(), what, cure, note)


def disjoint(corpus: Splits, kind: str) -> Finding:
    """For a corpus whose manifest says that it was split with `--disjoint`."""
    shared = _in_two_splits(corpus, lambda record: map(" ".join, units(record, kind)))
    what = f"cases that break --disjoint {kind}"
    return finding("disjoint", Status.FAIL, shared, what, _SPLIT_AGAIN)


def _places(corpus: Splits, keys: Callable[[Record], Iterable[K]]) -> Iterable[tuple[K, list[str]]]:
    """Each key, with its split for every time that it occurs."""
    places = defaultdict(list)
    for split, records in corpus.items():
        for key in (key for record in records for key in keys(record)):
            places[key].append(split)
    return places.items()


def _in_two_splits(corpus: Splits, keys: Callable[[Record], Iterable[str]]) -> list[str]:
    return [
        f"{key}: in {' and '.join(dict.fromkeys(where))}"
        for key, where in _places(corpus, keys)
        if len(set(where)) > 1
    ]


def _describe(leak: Leak) -> str:
    def name(records: Sequence[Record]) -> str:
        return records[0].id if len(records) == 1 else f"document {records[0].doc}"

    relation = "a copy" if leak.exact else "a near-copy"
    return (
        f"{leak.split} {name(leak.records)} is {relation} of {leak.other} {name(leak.originals)}: "
        f"{leak.records[0].text.strip()[:40]}"
    )
