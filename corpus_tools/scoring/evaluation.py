"""The whole evaluation as one JSON value. docs/measuring.md defines each figure."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import fsum
from typing import Any

import numpy as np

from corpus_tools.errors import LexfusionError
from corpus_tools.records import Record
from corpus_tools.scoring.categories import Vocabulary, groupings
from corpus_tools.scoring.counting import MEASURES, MEASURES_WITH_TRAIN, Counts, Measure, count
from corpus_tools.scoring.matching import index_gold, match
from corpus_tools.scoring.resampling import CONFIDENCE, RESAMPLES, Array, Resampler
from corpus_tools.scoring.score import Score

Result = dict[str, Any]


@dataclass(frozen=True)
class Marked:
    """One model's predictions, counted for each gold paragraph."""

    by_id: dict[str, Counts]
    matching: dict[str, int]


class Evaluator:
    """Scores any number of models on one gold set. A `name` is the file that errors cite."""

    def __init__(
        self,
        gold: Iterable[Record],
        *,
        train: Iterable[Record] | None = None,
        seed: int = 0,
        resamples: int = RESAMPLES,
        name: str | None = None,
    ) -> None:
        self._gold = index_gold(gold, name)
        if not self._gold:
            raise LexfusionError(
                "there is no gold paragraph", path=name, cure="give labelled paragraphs to score on"
            )
        self._vocabulary = None if train is None else Vocabulary.of(train)
        self._measures = MEASURES if train is None else MEASURES + MEASURES_WITH_TRAIN
        self._resampler = Resampler(seed, resamples)

    def mark(self, predicted: Iterable[Record], name: str | None = None) -> Marked:
        matching = match(self._gold, predicted, name, lambda record: record.triples)
        pairs = matching.pairs
        return Marked(
            {record.id: count(record, guesses, self._vocabulary) for record, guesses in pairs},
            {
                "gold_without_prediction": matching.without_prediction,
                "predicted_not_in_gold": matching.not_in_gold,
                "doubtful_gold_triples": sum(t.doubtful for r, _ in pairs for t in r.triples),
                "doubtful_predictions": sum(t.doubtful for _, guesses in pairs for t in guesses),
            },
        )

    def result(self, marked: Marked, against: Marked | None = None) -> Result:
        records = list(self._gold.values())
        result = self._section(records, marked)
        result["paper_protocol"] = self._section([r for r in records if r.cases], marked)
        for grouping, groups in groupings(records).items():
            result[grouping] = {name: self._section(part, marked) for name, part in groups.items()}
        result["matching"] = marked.matching
        result["bootstrap"] = {
            "confidence": CONFIDENCE,
            "resamples": self._resampler.resamples,
            "seed": self._resampler.seed,
        }
        if against is not None:
            result["comparison"] = self.compare(marked, against)
            result["against"] = self.result(against)
        return result

    def compare(self, marked: Marked, against: Marked) -> Result:
        """The paired test of triple F on all paragraphs. A difference above 0 favours `marked`."""
        records = list(self._gold.values())
        counts = np.hstack([_by_document(records, m, [("triple",)]) for m in (marked, against)])
        ours, theirs = _scores(counts)
        return {
            "f1": ours.f1,
            "against_f1": theirs.f1,
            "difference": ours.f1 - theirs.f1,
            "interval": self._resampler.difference_interval(counts),
            "p_value": self._resampler.p_value(counts),
        }

    def _section(self, records: Sequence[Record], marked: Marked) -> Result:
        """Every measure over these paragraphs."""
        counts = _by_document(records, marked, self._measures)
        section: Result = {"paragraphs": len(records), "documents": len(counts)}
        figures = zip(_scores(counts), self._resampler.intervals(counts), strict=True)
        for measure, (score, interval) in zip(self._measures, figures, strict=True):
            parent = section.setdefault(measure[0], {}) if len(measure) > 1 else section
            parent[measure[-1]] = score.to_json() | {"interval": interval}
        section["macro"] = _macro(marked.by_id[record.id] for record in records)
        return section


def _by_document(records: Sequence[Record], marked: Marked, measures: Sequence[Measure]) -> Array:
    """[documents, measures, 3], sorted by name so that the order of a file changes nothing."""
    rows = {doc: row for row, doc in enumerate(sorted({record.doc for record in records}))}
    columns = {measure: column for column, measure in enumerate(measures)}
    counts = np.zeros((len(rows), len(columns), 3))
    for record in records:
        for measure, score in marked.by_id[record.id].by_measure.items():
            if measure in columns:
                counts[rows[record.doc], columns[measure]] += (
                    score.hits,
                    score.predicted,
                    score.gold,
                )
    return counts


def _scores(counts: Array) -> list[Score]:
    return [Score(*map(int, totals)) for totals in counts.sum(axis=0)]


def _macro(paragraphs: Iterable[Counts]) -> Result:
    """Each fusion word, gold or predicted, weighs the same however often it occurs."""
    words: dict[str, Score] = defaultdict(Score)
    for counts in paragraphs:
        for word, score in counts.by_fusion_word.items():
            words[word] += score
    mean = fsum(score.f1 for score in words.values()) / max(len(words), 1)
    return {"f1": mean, "fusion_words": len(words)}
