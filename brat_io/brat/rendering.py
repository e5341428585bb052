"""A record as the lines of an `.ann` file."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from brat_io.brat.labels import DETAILS_NOTE, NOTE, read_labels
from brat_io.brat.lines import Line, span_line, without
from brat_io.camr.graph import GRAPH_FIELD, Graph
from brat_io.camr.records import graph_of
from brat_io.drawing import names
from brat_io.drawing.shapes import Drawing, Mark
from corpus_tools.errors import LexfusionError
from corpus_tools.progress import Tally
from corpus_tools.records import ROLES, Record

CARRIED_FIELD = "brat"
CONCEPT_TYPE = "AmrConcept"
STORABLE_NAME = re.compile(r"[A-Za-z0-9_-]+")

_SPAN_KEYS = {*ROLES, "span", "antecedent"}
_ID_PARTS = re.compile(r"([TRA#])([0-9]{1,12})")


def carried(record: Record, key: str) -> Any:
    """What the reader kept under `key` in the record's `brat` field, if anything."""
    field = record.extra.get(CARRIED_FIELD)
    return field.get(key) if isinstance(field, dict) else None


def render(record: Record, tally: Tally) -> list[str]:
    """The lines that were read, while they still give the record's labels; else drawn afresh."""
    raws = carried(record, "lines")
    if not isinstance(raws, list):
        return draw(record, tally)
    faults: list[LexfusionError] = []
    sound = [raw for raw in raws if isinstance(raw, str) and not re.search("[\r\n]", raw)]
    labels = read_labels(record.text, sound, faults.append)
    if len(labels.lines) < len(raws):
        tally["BRAT lines dropped that no longer fit the text"] += len(raws) - len(labels.lines)
    if (labels.triples, labels.ellipses) == (record.triples, record.ellipses):
        return [line.raw for line in labels.lines]
    others = without(labels.lines, labels.ours)
    if lost := sum(line.id not in labels.ours for line in labels.lines) - len(others):
        tally["BRAT lines dropped with the labels that they referred to"] += lost
    return [line.raw for line in others] + _Sheet(record.text, others).with_labels(record)


def draw(record: Record, tally: Tally) -> list[str]:
    """The record's labels, and the aligned part of its graph if it has one."""
    sheet = _Sheet(record.text)
    sheet.with_labels(record)
    if isinstance(record.extra.get(GRAPH_FIELD), dict):
        sheet.with_graph(graph_of(record), tally)
    return sheet.lines


class _Sheet:
    """New lines, with ids that follow those of the lines already there."""

    def __init__(self, text: str, existing: Sequence[Line] = ()) -> None:
        self.text = text
        self.lines: list[str] = []
        self._last = Counter[str]()
        for found in filter(None, (_ID_PARTS.match(line.id) for line in existing)):
            self._last[found[1]] = max(self._last[found[1]], int(found[2]))

    def with_labels(self, record: Record) -> list[str]:
        drawing = Drawing(record, self._last["T"], self._last["R"])
        self._last.update(T=len(drawing.marks), R=len(drawing.arrows))
        self.lines += [span_line(m.id, m.label, [m.span], self.text) for m in drawing.marks]
        self.lines += [f"{a.id}\t{a.label} Arg1:{a.source} Arg2:{a.target}" for a in drawing.arrows]
        for mark in drawing.marks:
            self.lines += self._remarks(mark)
        return self.lines

    def with_graph(self, graph: Graph, tally: Tally) -> None:
        ids = {node.id: self._next("T") for node in graph.nodes.values() if node.spans}
        for name, identifier in ids.items():
            node = graph.nodes[name]
            concept = " ".join(graph.label(name).split())
            self.lines.append(span_line(identifier, CONCEPT_TYPE, node.spans, self.text))
            self.lines.append(f"{self._next('#')}\t{NOTE} {identifier}\t{concept}")
        links = [(edge.source, edge.role, edge.target) for edge in graph.edges if edge.target]
        links += [(node.id, "coref", node.coref) for node in graph.nodes.values() if node.coref]
        for source, role, target in links:
            if source in ids and target in ids:
                name = "_".join(STORABLE_NAME.findall(role)) or "relation"
                self.lines.append(
                    f"{self._next('R')}\t{name} Arg1:{ids[source]} Arg2:{ids[target]}"
                )
            else:
                tally["relations of unaligned concepts kept but not drawn"] += 1

    def _remarks(self, mark: Mark) -> Iterator[str]:
        """Attributes and a plain note for what people may edit, and JSON for all else."""
        details = {key: value for key, value in mark.details.items() if key != "doubtful"}
        if mark.doubtful:
            yield f"{self._next('A')}\t{names.DOUBTFUL} {mark.id}"
        if mark.concept is not None and STORABLE_NAME.fullmatch(mark.concept):
            yield f"{self._next('A')}\t{names.CONCEPT} {mark.id} {details.pop('concept')}"
        elif mark.label == names.QUANTITY and mark.concept is None:
            del details["concept"]
        if isinstance(note := details.get("note"), str) and note and note.isprintable():
            yield f"{self._next('#')}\t{NOTE} {mark.id}\t{details.pop('note')}"
        if details.keys() - _SPAN_KEYS:
            value = json.dumps(details, ensure_ascii=False, sort_keys=True)
            yield f"{self._next('#')}\t{DETAILS_NOTE} {mark.id}\t{value}"

    def _next(self, kind: str) -> str:
        self._last[kind] += 1
        return f"{kind}{self._last[kind]}"
