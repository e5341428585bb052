"""The candidates that are worth BERT's time, and how each stands against its rivals."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from corpus_tools.records import Spans, Words
from pseudo_data.candidates.finder import Candidates, words_at
from pseudo_data.trees import Floats, Trees, sigmoid

RIVALRY_COLUMNS = 6
MAX_RIVALS = 12


class Choice(NamedTuple):
    """One occurrence of a fusion word, and the pairs that it may stand for.

    `features` is [pairs, columns], `filter_logits` [pairs] and `rivalry` [pairs, RIVALRY_COLUMNS].
    """

    paragraph: int
    text: str
    spans: list[Spans]
    features: Floats
    filter_logits: Floats
    rivalry: Floats


def shortlist(
    paragraph: int, text: str, stretches: Iterable[Candidates], trees: Trees, least: float
) -> Iterator[Choice]:
    for candidates in stretches:
        logits = trees.logits(candidates.features)
        passed = np.flatnonzero(sigmoid(logits) >= least).tolist()
        words = {row: words_at(candidates.spans[row], text) for row in passed}
        best: defaultdict[Words | str, float] = defaultdict(lambda: -np.inf)
        for row, three in words.items():
            for key in (three, three.fusion):
                best[key] = max(best[key], logits[row])
        for _, group in groupby(passed, key=lambda row: candidates.spans[row][0]):
            rows = sorted(group, key=logits.__getitem__, reverse=True)[:MAX_RIVALS]
            rivals = [_Rival(candidates.spans[row], words[row], logits[row]) for row in rows]
            rivalry = [
                [best[rival.words], best[rival.words.fusion], *rival.against(rivals)]
                for rival in rivals
            ]
            kept = candidates.take(rows)
            yield Choice(paragraph, text, *kept, logits[rows], np.array(rivalry, np.float32))


class _Rival(NamedTuple):
    spans: Spans
    words: Words
    logit: float

    @property
    def distance(self) -> int:
        fusion, first, second = self.spans
        return min(fusion.gap(first), fusion.gap(second))

    def against(self, rivals: list["_Rival"]) -> list[float]:
        """The guidelines ask for the nearest pair, and the shortest words."""
        others = [rival for rival in rivals if rival is not self]
        nearer = [rival for rival in others if rival.distance < self.distance]
        return [
            min([self.logit - rival.logit for rival in others] + [3.0]),
            any(rival.words == self.words for rival in nearer),
            any(rival.logit > self.logit - 1 for rival in nearer),
            any(map(self._holds, others)),
        ]

    def _holds(self, other: "_Rival") -> bool:
        shorter = len("".join(other.words)) < len("".join(self.words))
        return shorter and all(a.overlaps(b) for a, b in zip(self.spans, other.spans, strict=True))
