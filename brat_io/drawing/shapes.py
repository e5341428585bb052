"""Marks and arrows, and how a record's labels are drawn with them."""

from dataclasses import dataclass, field
from typing import Any

from brat_io.drawing import names
from corpus_tools.records import QuantityPhrase, Record, Span, Triple
from corpus_tools.records.schema import phrase_to_json, triple_to_json


@dataclass(slots=True)
class Mark:
    """A labelled span.

    `details` is the JSON of the triple or phrase as it was drawn. What the editor lets a person
    change, `doubtful` and `concept`, stands apart and wins over it.
    """

    id: str
    label: str
    span: Span
    line: int | None = None
    details: dict[str, Any] = field(default_factory=dict)
    doubtful: bool = False
    concept: str | None = None


@dataclass(frozen=True, slots=True)
class Arrow:
    id: str
    label: str
    source: str
    target: str
    line: int | None = None


class Drawing:
    """A record's labels, with ids `T1`, `T2`… and `R1`, `R2`… that follow the numbers given."""

    def __init__(self, record: Record, last_mark: int = 0, last_arrow: int = 0) -> None:
        self.marks: list[Mark] = []
        self.arrows: list[Arrow] = []
        self._last_mark, self._last_arrow = last_mark, last_arrow
        self._words: dict[tuple[str, Span], Mark] = {}
        for triple in record.triples:
            self._draw_triple(triple)
        for phrase in record.ellipses:
            self._draw_phrase(phrase)

    def _draw_triple(self, triple: Triple) -> None:
        # Each triple has a Fusion mark of its own, or two that share the word could not be paired.
        fusion = self._mark(names.FUSION, triple.fusion)
        fusion.details, fusion.doubtful = triple_to_json(triple), triple.doubtful
        self._point(fusion, names.FIRST, names.SEPARATION, triple.first)
        self._point(fusion, names.SECOND, names.SEPARATION, triple.second)

    def _draw_phrase(self, phrase: QuantityPhrase) -> None:
        quantity = self._mark(names.QUANTITY, phrase.span)
        quantity.details, quantity.concept = phrase_to_json(phrase), phrase.concept
        if phrase.antecedent:
            self._point(quantity, names.REFERS, names.ANTECEDENT, phrase.antecedent)

    def _mark(self, label: str, span: Span) -> Mark:
        self.marks.append(Mark(f"T{self._last_mark + len(self.marks) + 1}", label, span))
        return self.marks[-1]

    def _point(self, source: Mark, role: str, label: str, span: Span) -> None:
        if (label, span) not in self._words:
            self._words[label, span] = self._mark(label, span)
        number = self._last_arrow + len(self.arrows) + 1
        self.arrows.append(Arrow(f"R{number}", role, source.id, self._words[label, span].id))
