"""Verdicts: carried over a new mining run, and taken from annotated paragraphs."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from corpus_tools.records import LabelOrigin, Record, Words
from pseudo_data.seeds.table import Seed, Verdict

# One case shows that a triple can be a fusion, not that it always is.
_SCORE_OF_A_CASE = 0.88


def keep_review(mined: Iterable[Seed], earlier: Iterable[Seed]) -> list[Seed]:
    """The mined seeds with their earlier verdicts and notes, then the rows that people worked on.

    A row counts as worked on if it has a verdict or a note, or was typed in and so has no score.
    """
    remaining = {seed.words: seed for seed in earlier}
    merged = []
    for seed in mined:
        if old := remaining.pop(seed.words, None):
            seed = replace(seed, verdict=old.verdict, reviewer=old.reviewer, notes=old.notes)
        merged.append(seed)
    return merged + [
        seed
        for seed in remaining.values()
        if seed.verdict or seed.score is None or any(seed.notes.values())
    ]


def add_accepted(
    seeds: Iterable[Seed], records: Iterable[Record], source: str = "annotations"
) -> list[Seed]:
    """The seeds, with every case of these gold records accepted."""
    documents: defaultdict[Words, set[str]] = defaultdict(set)
    reviewers: dict[Words, str] = {}
    for record in records:
        for triple in record.cases:
            words = triple.words(record.text)
            documents[words].add(record.doc)
            reviewers[words] = str(record.origin or LabelOrigin.PEOPLE)
    table = {seed.words: seed for seed in seeds}
    for words, found_in in documents.items():
        seed = table.get(words, Seed(words))
        table[words] = replace(
            seed,
            verdict=Verdict.ACCEPTED,
            score=max(seed.score or 0.0, _SCORE_OF_A_CASE),
            reviewer=reviewers[words],
            documents=max(seed.documents, len(found_in)),
            sources=tuple(dict.fromkeys((*seed.sources, source))),
        )
    return list(table.values())
