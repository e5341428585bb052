"""What is counted at each level, and the one rule for doubtful triples."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from corpus_tools.records import Record, Span, Triple
from corpus_tools.scoring.matching import index_gold, match
from corpus_tools.scoring.score import Score

Unit = TypeVar("Unit", bound=Hashable)

HIT = Score(hits=1, predicted=1, gold=1)
MISS = Score(gold=1)
FALSE_ALARM = Score(predicted=1)


class Link(NamedTuple):
    """A fine-grained coreference: the offset of a fusion character, and its word."""

    character: int
    word: Span


def whole_triple(triple: Triple) -> list[Triple]:
    """The triple without its score and notes, so that only positions are compared."""
    return [Triple(*triple.spans)]


def links(triple: Triple) -> list[Link]:
    return [Link(triple.fusion.start, triple.first), Link(triple.fusion.start + 1, triple.second)]


def fusion_mention(triple: Triple) -> list[Span]:
    return [triple.fusion]


def separation_mentions(triple: Triple) -> list[Span]:
    return [triple.first, triple.second]


def judge(
    gold: Sequence[Triple],
    predicted: Sequence[Triple],
    units: Callable[[Triple], list[Unit]],
    *,
    strict: bool = False,
) -> Iterator[tuple[Unit, Score]]:
    """Yield each distinct unit of one paragraph as a hit, a miss or a false alarm.

    A unit that only doubtful gold triples hold is not counted, unless `strict` makes a guess at it
    a false alarm. A prediction that is itself marked doubtful claims nothing.
    """
    true = {unit for triple in gold if not triple.doubtful for unit in units(triple)}
    guessed = {unit for triple in predicted if not triple.doubtful for unit in units(triple)}
    excused = {unit for triple in gold if triple.doubtful and not strict for unit in units(triple)}
    for unit in true:
        yield unit, HIT if unit in guessed else MISS
    for unit in guessed - true - excused:
        yield unit, FALSE_ALARM


def score_triples(gold: Iterable[Record], predicted: Iterable[Record]) -> Score:
    """The main measure: triples at their exact positions, over all gold paragraphs."""
    pairs = match(index_gold(gold), predicted, None, lambda record: record.triples).pairs
    verdicts = (
        verdict
        for record, guesses in pairs
        for _, verdict in judge(record.triples, guesses, whole_triple)
    )
    return sum(verdicts, Score())
