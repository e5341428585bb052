"""One paragraph's hits, misses and false alarms, under every measure."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from corpus_tools.records import Record, Triple
from corpus_tools.scoring import levels
from corpus_tools.scoring.categories import (
    DISTANCES,
    ORDERS,
    TYPES,
    Vocabulary,
    distance_of,
    order_of,
    type_of,
)
from corpus_tools.scoring.score import Score

Measure = tuple[str, ...]  # where its score stands in the result: ("by_order", "forward")

LEVELS = ("triple", "fine_grained", "fusion_mention", "separation_mention")
MEASURES: tuple[Measure, ...] = (
    *((level,) for level in LEVELS),
    ("strict",),
    *(("by_type", name) for name in TYPES),
    *(("by_link_type", name) for name in "AB"),
    *(("by_order", name) for name in ORDERS),
    *(("by_distance", name) for name in DISTANCES),
)
MEASURES_WITH_TRAIN: tuple[Measure, ...] = (
    *(("by_vocabulary", f"{known}_{name}") for known in ("IV", "OOV") for name in TYPES),
    *(("unseen", name) for name in ("triples", "triples_AB", "fusion_words")),
)


@dataclass(frozen=True, slots=True)
class Counts:
    """Only the measures and fusion words that the paragraph has something for."""

    by_measure: dict[Measure, Score]
    by_fusion_word: dict[str, Score]


def count(record: Record, guesses: Sequence[Triple], vocabulary: Vocabulary | None) -> Counts:
    text, gold = record.text, record.triples
    scores: dict[Measure, Score] = defaultdict(Score)
    words: dict[str, Score] = defaultdict(Score)
    for triple, verdict in levels.judge(gold, guesses, levels.whole_triple):
        words[triple.fusion.of(text)] += verdict
        for measure in _measures_of(triple, text, vocabulary):
            scores[measure] += verdict
    for _, verdict in levels.judge(gold, guesses, levels.whole_triple, strict=True):
        scores["strict",] += verdict
    for link, verdict in levels.judge(gold, guesses, levels.links):
        scores["fine_grained",] += verdict
        scores["by_link_type", "A" if text[link.character] in link.word.of(text) else "B"] += (
            verdict
        )
    for _, verdict in levels.judge(gold, guesses, levels.fusion_mention):
        scores["fusion_mention",] += verdict
    for _, verdict in levels.judge(gold, guesses, levels.separation_mentions):
        scores["separation_mention",] += verdict
    return Counts(dict(scores), dict(words))


def _measures_of(triple: Triple, text: str, vocabulary: Vocabulary | None) -> Iterator[Measure]:
    """A triple's own words and positions place it, be it gold or predicted."""
    words = triple.words(text)
    yield ("triple",)
    yield "by_type", type_of(words)
    yield "by_order", order_of(triple)
    yield "by_distance", distance_of(triple)
    if vocabulary is None:
        return
    known = words.fusion in vocabulary.fusion_words
    yield "by_vocabulary", f"{'IV' if known else 'OOV'}_{type_of(words)}"
    if not known:
        yield "unseen", "fusion_words"
    if words not in vocabulary.triples:
        yield "unseen", "triples"
        if type_of(words) == "AB":
            yield "unseen", "triples_AB"
