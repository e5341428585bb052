"""From marks and arrows back to triples and quantity phrases."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence, Set
from typing import Any

from brat_io.drawing import names
from brat_io.drawing.roles import Pair, pair_words
from brat_io.drawing.shapes import Arrow, Mark
from brat_io.faults import OnFault, quoted
from corpus_tools.errors import LexfusionError
from corpus_tools.records import ROLES, QuantityPhrase, Span, Triple
from corpus_tools.records.fields import ROLES_GUESSED
from corpus_tools.records.schema import phrase_from_json, triple_from_json

_GUESSED = "roles taken from the order of the text"


class Reading:
    """The labels in a drawing, whose arrows must all join marks that exist.

    `used` holds the ids of the marks and arrows that gave a label, and `rejected` of those that
    were reported as faults. The rest are no concern of ours. `orphans` are marks that lost an arrow
    to a fault reported before: what is now missing there is not reported again.
    """

    def __init__(
        self,
        text: str,
        marks: Sequence[Mark],
        arrows: Sequence[Arrow],
        on_fault: OnFault,
        orphans: Set[str] = frozenset(),
    ) -> None:
        self.triples: list[Triple] = []
        self.ellipses: list[QuantityPhrase] = []
        self.used: set[str] = set()
        self.rejected: set[str] = set()
        self._text, self._on_fault, self._orphans = text, on_fault, orphans
        self._marks = {mark.id: mark for mark in marks}
        self._links: dict[str, list[tuple[Arrow, Mark]]] = defaultdict(list)
        for arrow in arrows:
            self._attach(arrow)
        for group in self._groups(marks):
            self._read(group)
        self._report_unlinked(marks, arrows)
        self.rejected -= self.used

    def _attach(self, arrow: Arrow) -> None:
        """File an arrow under the mark that owns it: people draw them in either direction."""
        ends = self._marks[arrow.source], self._marks[arrow.target]
        for owner, word in (ends, ends[::-1]):
            if _joins(owner, arrow.label, word):
                self._links[owner.id].append((arrow, word))
                return

    def _groups(self, marks: Sequence[Mark]) -> Iterator[list[Mark]]:
        """The marks of each label: one, or the two characters of a fusion word."""
        pairs = self._pair_characters([mark for mark in marks if _is_character(mark)])
        right_halves = {right.id for right in pairs.values()}
        paired = {Span(right.span.start - 1, right.span.end) for right in pairs.values()}
        for mark in marks:
            if mark.id in pairs:
                yield [mark, pairs[mark.id]]
            elif mark.label == names.FUSION and mark.span in paired and not self._links[mark.id]:
                self.used.add(mark.id)  # the whole word, marked as well as its characters
            elif mark.label in (names.FUSION, names.QUANTITY) and mark.id not in right_halves:
                yield [mark]

    def _pair_characters(self, characters: list[Mark]) -> dict[str, Mark]:
        """The mark of the second character, by the id of the first."""
        waiting: dict[int, deque[Mark]] = defaultdict(deque)
        pairs = {}
        for mark in sorted(characters, key=lambda mark: mark.span):
            roles = {arrow.label for arrow, _ in self._links[mark.id]}
            if waiting[mark.span.start] and names.FIRST not in roles:
                pairs[waiting[mark.span.start].popleft().id] = mark
            elif names.SECOND not in roles:
                waiting[mark.span.end].append(mark)
        return pairs

    def _read(self, group: list[Mark]) -> None:
        ids = {mark.id for mark in group}
        ids.update(part.id for mark in group for link in self._links[mark.id] for part in link)
        try:
            if group[0].label == names.QUANTITY:
                self.ellipses.append(self._phrase(group[0]))
            else:
                self.triples += self._triples(group)
            self.used |= ids
        except LexfusionError as error:
            error.line = group[0].line
            self.rejected |= ids
            if self._orphans.isdisjoint(mark.id for mark in group):
                self._on_fault(error)

    def _triples(self, group: list[Mark]) -> list[Triple]:
        fusion = Span(group[0].span.start, group[-1].span.end)
        word = quoted(fusion.of(self._text))
        if fusion.end - fusion.start == 1:
            raise LexfusionError(
                f"half a triple: the fusion character {word} stands alone",
                cure="mark both characters of the fusion word",
            )
        if fusion.end - fusion.start != 2:
            raise LexfusionError(
                f"the fusion word {word} is not two characters long", cure="mend its span"
            )
        words = [
            (role if len(group) == 2 else arrow.label, linked.span)
            for role, mark in zip((names.FIRST, names.SECOND), group, strict=False)
            for arrow, linked in self._links[mark.id]
        ]
        return [self._triple(group, fusion, pair) for pair in pair_words(self._text, fusion, words)]

    def _triple(self, group: list[Mark], fusion: Span, pair: Pair) -> Triple:
        spans = dict(zip(ROLES, map(list, (fusion, pair.first, pair.second)), strict=True))
        value = _unless_redrawn(group[0], spans) | {"doubtful": any(m.doubtful for m in group)}
        return triple_from_json(
            value | ({ROLES_GUESSED: _GUESSED} if pair.guessed else {}), self._text
        )

    def _phrase(self, mark: Mark) -> QuantityPhrase:
        antecedents = {word.span for _, word in self._links[mark.id]}
        if len(antecedents) > 1:
            raise LexfusionError(
                f"{quoted(mark.span.of(self._text))} has {len(antecedents)} antecedents",
                cure="keep one",
            )
        value = _unless_redrawn(mark, {"span": list(mark.span)})
        antecedent = list(antecedents.pop()) if antecedents else None
        return phrase_from_json(
            value | {"concept": mark.concept, "antecedent": antecedent}, self._text
        )

    def _report_unlinked(self, marks: Sequence[Mark], arrows: Sequence[Arrow]) -> None:
        excused = {*self.used, *self.rejected, *self._orphans}
        for arrow in arrows:
            if arrow.source in self.rejected or arrow.target in self.rejected:
                excused.update((arrow.source, arrow.target))
        for mark in (mark for mark in marks if mark.label == names.SEPARATION):
            self.rejected.add(mark.id)
            if mark.id not in excused:
                word = quoted(mark.span.of(self._text))
                problem = f"half a triple: the separation word {word} has no fusion word"
                self._on_fault(LexfusionError(problem, line=mark.line, cure="link or remove it"))


def _is_character(mark: Mark) -> bool:
    return mark.label == names.FUSION and mark.span.end - mark.span.start == 1


def _joins(owner: Mark, label: str, word: Mark) -> bool:
    if owner.label == names.QUANTITY:
        return label in (names.REFERS, names.LINK) and word.label != names.OTHER
    if owner.label != names.FUSION or word.label not in (names.SEPARATION, names.FUSION):
        return False
    if _is_character(word):
        return False
    # A character's place in its word gives the role, so the arrow's name does not matter.
    return _is_character(owner) or label in (names.FIRST, names.SECOND, names.LINK)


def _unless_redrawn(mark: Mark, spans: dict[str, list[int]]) -> dict[str, Any]:
    """A score or a source describes the spans it was given for, and goes when one is moved."""
    unchanged = all(mark.details.get(role, span) == span for role, span in spans.items())
    return (mark.details if unchanged else {}) | spans
