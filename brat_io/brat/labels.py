"""The triples and quantity phrases among a document's lines."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from brat_io.brat.lines import Line, check_lines, parse_line, whole_span, without
from brat_io.drawing import names as kinds
from brat_io.drawing.names import Names, our_name
from brat_io.drawing.reading import Reading
from brat_io.drawing.shapes import Arrow, Mark
from brat_io.faults import OnFault
from corpus_tools.errors import LexfusionError
from corpus_tools.records import QuantityPhrase, Triple
from corpus_tools.records.store import parse_json

NOTE, DETAILS_NOTE = "AnnotatorNotes", "Lexfusion"
_OWNERS = (kinds.FUSION, kinds.QUANTITY)
_NO = ("false", "no", "0")


@dataclass
class Labels:
    """`lines` are all the sound lines, and `ours` the ids of those that the labels came from."""

    triples: list[Triple]
    ellipses: list[QuantityPhrase]
    lines: list[Line]
    ours: set[str]


def read_labels(
    text: str, raws: Iterable[str], on_fault: OnFault, names: Names | None = None
) -> Labels:
    lines, bad = check_lines(text, raws, on_fault)
    lines = [_in_our_names(line, names) for line in lines] if names else lines
    bad |= _broken_spans(lines, text, on_fault)
    links = (line.targets for line in lines if line.kind in ("R", "E"))
    orphans = {target for targets in links if not bad.isdisjoint(targets) for target in targets}
    lines = without(lines, bad)
    page = _Page(lines, text)
    remarks, damaged = set(), set()
    for line in lines:
        try:
            if page.apply_remark(line):
                remarks.add(line.id)
        except LexfusionError as error:
            error.line = line.number
            on_fault(error)
            damaged.add(line.id)
    reading = Reading(text, list(page.marks.values()), page.arrows, on_fault, orphans)
    triggers = {line.targets[0] for line in lines if line.kind == "E" and line.id in reading.used}
    ours = reading.used | remarks | triggers
    return Labels(
        reading.triples, reading.ellipses, without(lines, reading.rejected | damaged), ours
    )


def _in_our_names(line: Line, names: Names) -> Line:
    def rename(found: re.Match[str]) -> str:
        name = names.get(found[0], found[0])
        return f"{found[0]}_{name}" if found[0] in names and name == kinds.OTHER else name

    if line.kind not in ("T", "R", "E", "A"):
        return line
    columns = line.raw.split("\t", 2)
    columns[1] = re.sub(r"[^\s:]+(?=:)" if line.kind == "E" else r"^\S+", rename, columns[1])
    return parse_line("\t".join(columns), line.number)


def _broken_spans(lines: list[Line], text: str, on_fault: OnFault) -> set[str]:
    """The ids of our own kinds of span that no label can hold."""
    broken = set()
    for line in (line for line in lines if line.kind == "T"):
        if our_name(line.type) in (*_OWNERS, kinds.SEPARATION) and not whole_span(line, text):
            problem = f"the {line.type} span {line.id} is empty or discontinuous"
            on_fault(LexfusionError(problem, line=line.number, cure="mark one unbroken word"))
            broken.add(line.id)
    return broken


class _Page:
    """A document's lines as marks and arrows."""

    def __init__(self, lines: list[Line], text: str) -> None:
        self.marks: dict[str, Mark] = {}
        self.arrows: list[Arrow] = []
        triggers = {line.targets[0] for line in lines if line.kind == "E"}
        for line in lines:
            if line.kind == "T" and (span := whole_span(line, text)):
                label = our_name(line.type)
                is_ours = label in kinds.SPAN_NAMES and line.id not in triggers
                label = label if is_ours else kinds.OTHER
                self.marks[line.id] = Mark(line.id, label, span, line.number)
        for line in lines:
            if line.kind in ("R", "E") and all(target in self.marks for target in line.targets):
                self._add_arrows(line)
        # For an arrow or a separation word: the marks that it joins, or is joined to.
        self._joined: dict[str, list[str]] = defaultdict(list)
        for arrow in self.arrows:
            for part in (arrow.id, arrow.source, arrow.target):
                if part == arrow.id or self.marks[part].label == kinds.SEPARATION:
                    self._joined[part] += (arrow.source, arrow.target)

    def _add_arrows(self, line: Line) -> None:
        source, *targets = line.targets
        roles = [our_name(role) for role in line.roles[1:]]
        if line.kind == "R":
            self.arrows.append(Arrow(line.id, our_name(line.type), source, targets[0], line.number))
        elif our_name(line.type) == kinds.FUSION and {kinds.FIRST, kinds.SECOND} & set(roles):
            # A triple drawn as an event, which stands in for its trigger.
            self.marks[line.id] = Mark(line.id, kinds.FUSION, self.marks[source].span, line.number)
            for role, target in zip(roles, targets, strict=True):
                self.arrows.append(Arrow(line.id, role, line.id, target, line.number))

    def apply_remark(self, line: Line) -> bool:
        """Put an attribute or a note on the mark that it is about. False if it is none of ours."""
        if line.kind not in ("A", "#") or not line.targets:
            return False
        target, name = line.targets[0], our_name(line.type)
        if line.kind == "A" and name == kinds.DOUBTFUL:
            return self._doubt(target, (line.value or "").lower() not in _NO)
        mark = self.marks.get(target)
        if mark is None or mark.label not in _OWNERS:
            return False
        if line.kind == "A" and name == kinds.CONCEPT and mark.label == kinds.QUANTITY:
            mark.concept = line.value
        elif line.kind == "#" and line.type == NOTE and line.value:
            mark.details["note"] = line.value
        elif line.kind == "#" and line.type == DETAILS_NOTE:
            _apply_details(line, mark)
        else:
            return False
        return True

    def _doubt(self, target: str, doubtful: bool) -> bool:
        """Doubt about any part of a triple is doubt about the triple."""
        ends = [self.marks[end] for end in self._joined.get(target, [target]) if end in self.marks]
        fusions = [mark for mark in ends if mark.label == kinds.FUSION]
        for mark in fusions:
            mark.doubtful |= doubtful
        return bool(fusions)


def _apply_details(line: Line, mark: Mark) -> None:
    if not isinstance(details := parse_json(line.value or ""), dict):
        raise LexfusionError("the note is not a JSON object", cure="remove the line")
    mark.details = details | mark.details
    if mark.concept is None:
        mark.concept = details.get("concept")
