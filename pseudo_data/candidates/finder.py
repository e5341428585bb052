"""A paragraph's candidates with their features."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from corpus_tools.records import Span, Spans, Words
from pseudo_data.candidates.context import Context
from pseudo_data.candidates.expansions import EXPANSION_COLUMNS, Expansions
from pseudo_data.candidates.knowledge import KNOWLEDGE_COLUMNS, Knowledge
from pseudo_data.candidates.lattice import Cut, Lattice
from pseudo_data.candidates.search import find_candidates
from pseudo_data.seeds import Seed
from pseudo_data.synonyms import Synonyms
from pseudo_data.trees import Floats

# A long paragraph is searched a stretch at a time, so that its cost grows with its length alone.
# A fusion word then finds a pair at least MARGIN characters away.
STRETCH = 800
MARGIN = 400
# A row of features begins with those of the words alone, and ends with those of their context.
WORD_COLUMNS = KNOWLEDGE_COLUMNS + EXPANSION_COLUMNS


class Candidates(NamedTuple):
    """`spans` is ordered by fusion word, and `features` is [len(spans), columns]."""

    spans: list[Spans]
    features: Floats

    def take(self, rows: Iterable[int]) -> "Candidates":
        kept = list(rows)
        return Candidates([self.spans[row] for row in kept], self.features[kept])


def words_at(spans: Spans, text: str) -> Words:
    return Words(*(text[start:end] for start, end in spans))


class CandidateFinder:
    def __init__(
        self, synonyms: Synonyms, seeds: Iterable[Seed] = (), expansions: Expansions | None = None
    ) -> None:
        self.knowledge = Knowledge(synonyms, seeds)
        self.expansions = expansions or Expansions()
        self._lattice = Lattice(self.expansions.words().union(*self.knowledge.likely))

    def word_features(self, words: Words) -> list[float]:
        return self.knowledge.features(words) + self.expansions.features(words)

    def find(self, text: str) -> Iterable[Candidates]:
        """Yield the candidates of each stretch of the text that has any."""
        for start in range(0, len(text), STRETCH):
            offset = max(start - MARGIN, 0)
            cut = Cut(text[offset : start + STRETCH + MARGIN])
            context = Context(cut)
            found = [
                spans
                for spans in find_candidates(
                    cut, self._lattice, self.knowledge.synonyms, self.expansions
                )
                if start <= spans[0].start + offset < start + STRETCH
            ]
            rows = [
                self.word_features(words_at(spans, cut.text)) + context.features(spans)
                for spans in found
            ]
            if found:
                shifted = [_shift(spans, offset) for spans in found] if offset else found
                yield Candidates(shifted, np.array(rows, np.float32))


def _shift(spans: Spans, offset: int) -> Spans:
    fusion, first, second = (Span(start + offset, end + offset) for start, end in spans)
    return fusion, first, second
