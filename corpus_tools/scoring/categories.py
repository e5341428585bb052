"""The kinds of triple and of paragraph for which figures are given apart."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from corpus_tools.records import Record, Triple, Words
from corpus_tools.records.fields import UNRECORDED, condition_of

TYPES = ("AA", "AB")
ORDERS = ("forward", "backward")
DISTANCES = {"0": 0, "1-2": 1, "3-5": 3, "6-10": 6, "11+": 11}  # each band's least distance


def type_of(words: Words) -> str:
    """`AB` is any triple with a character that is not borrowed: AB, BA or BB."""
    return "AA" if all(words.borrowed) else "AB"


def order_of(triple: Triple) -> str:
    """As the paper names them: in its forward example, 降息 follows 下调 and 利率."""
    return "forward" if triple.fusion > max(triple.first, triple.second) else "backward"


def distance_of(triple: Triple) -> str:
    return next(band for band, least in reversed(DISTANCES.items()) if triple.distance >= least)


@dataclass(frozen=True)
class Vocabulary:
    """The words of the training cases."""

    triples: frozenset[Words]
    fusion_words: frozenset[str]

    @classmethod
    def of(cls, records: Iterable[Record]) -> "Vocabulary":
        triples = frozenset(t.words(record.text) for record in records for t in record.cases)
        return cls(triples, frozenset(words.fusion for words in triples))


def choice_of(record: Record) -> str:
    """How the paragraph was chosen for annotation."""
    return str(record.extra.get("chosen_by") or UNRECORDED)


def groupings(records: Sequence[Record]) -> dict[str, dict[str, list[Record]]]:
    """`by_condition` and `by_choice`, each only where some record says which group it is in."""
    found = {}
    for name, group_of in (("by_condition", condition_of), ("by_choice", choice_of)):
        groups = defaultdict(list)
        for record in records:
            groups[group_of(record)].append(record)
        if groups.keys() - {UNRECORDED}:
            found[name] = dict(sorted(groups.items()))
    return found
