"""Everything that the card, the metadata and the manifest say of one release."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from corpus_tools.checks import Report
from corpus_tools.checks.findings import Splits
from corpus_tools.checks.fitness import tasks_of
from corpus_tools.progress import Tally
from corpus_tools.records import LabelOrigin, Record
from corpus_tools.records.fields import is_augmented
from corpus_tools.release.about import UNSTATED, About, TextSource, recognised_sources
from corpus_tools.report.tables import NO_FIGURE, Table
from corpus_tools.splits.units import ellipsis_units, triple_units
from corpus_tools.statistics import corpus_statistics

_TASKS = {
    "fusion": "Chinese lexical fusion: a two-character word, and the two words in the same "
    "paragraph that its characters stand for.",
    "ellipsis": "Chinese elliptical quantity phrases: a number and a measure word whose noun is "
    "left out, and the concept of that noun.",
}
_LABELLERS: dict[str | None, str] = {
    LabelOrigin.DISTANT: "distant: matched from seeds or rules, and read by nobody",
    LabelOrigin.PREDICTED: "predicted: a trained model's guesses, and read by nobody",
    LabelOrigin.MODEL: "model-labelled: by a language model, not by people",
    LabelOrigin.PEOPLE: "by people",
    None: "unstated: the records do not say",
}


@dataclass
class Release:
    corpus: Splits
    about: About
    checks: Report
    standoff: bool
    settings: dict[str, Any]
    changes: Tally  # what a standoff release withholds or leaves out

    @property
    def records(self) -> Iterator[Record]:
        return (record for records in self.corpus.values() for record in records)

    @cached_property
    def tasks(self) -> list[str]:
        return [task.name for task in tasks_of(self.corpus)]

    @cached_property
    def statistics(self) -> dict[str, dict[str, Any]]:
        return corpus_statistics(self.corpus)

    @property
    def description(self) -> str:
        return self.about.description or " ".join(_TASKS[task] for task in self.tasks)

    @property
    def licence(self) -> str:
        return self.about.licence or "Not stated: ask the makers of this release."

    @cached_property
    def sources(self) -> dict[TextSource, int | None]:
        """With their paragraphs, where the records show them."""
        found: dict[TextSource, int | None] = {**recognised_sources(self.records)}
        if self.about.sources:
            found.pop(UNSTATED, None)
        return found | dict.fromkeys(self.about.sources)

    def labels_table(self) -> Table:
        rows = []
        for split, records in self.corpus.items():
            groups: dict[str, Counter[str]] = {}
            for record in records:
                counts = groups.setdefault(_labeller(record), Counter())
                counts.update(paragraphs=1, **_label_counts(record))
            for labeller, counts in sorted(groups.items()):
                rows.append([split, labeller, *(f"{counts[key]:,}" for key in self._counted)])
        return Table("Labels", ["Split", "Labels", *map(str.capitalize, self._counted)], rows)

    def sources_table(self) -> Table:
        rows = [
            [source.name, source.makers or NO_FIGURE, source.terms, f"{n:,}" if n else NO_FIGURE]
            for source, n in self.sources.items()
        ]
        return Table("Sources", ["Text", "Made by", "Terms", "Paragraphs"], rows)

    @property
    def _counted(self) -> list[str]:
        columns = {"fusion": ["triples", "doubtful"], "ellipsis": ["phrases", "elliptical"]}
        return ["paragraphs", *(column for task in self.tasks for column in columns[task])]


def _labeller(record: Record) -> str:
    labeller = _LABELLERS.get(record.origin) or f"{record.origin} (the records' own word)"
    if is_augmented(record):
        return f"{labeller}; augmented copies, with words swapped"
    if record.extra.get("prefilled_by"):
        return f"{labeller}, starting from a model's guesses"
    return labeller


def _label_counts(record: Record) -> dict[str, int]:
    return {
        "triples": len(triple_units(record)),
        "doubtful": len(record.triples) - len(record.cases),
        "phrases": len(record.ellipses),
        "elliptical": len(ellipsis_units(record)),
    }
