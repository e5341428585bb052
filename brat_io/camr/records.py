"""Graphs to and from records, which hold them in their `camr` field."""

from dataclasses import asdict
from typing import Any

from brat_io.camr.graph import GRAPH_FIELD, Edge, Graph, Node
from corpus_tools.errors import LexfusionError
from corpus_tools.records import Record, Span


def to_record(graph: Graph) -> Record:
    value = {
        "form": graph.form,
        "tokens": graph.tokens,
        "nodes": [_to_json(node) for node in graph.nodes.values()],
        "edges": [_to_json(edge) for edge in graph.edges],
        "comments": graph.comments,
    }
    return Record(graph.id, graph.text, graph.doc, extra={GRAPH_FIELD: value})


def graph_of(record: Record) -> Graph:
    """The graph that a record holds. Raises where it has none, or one that is not its text's."""
    if GRAPH_FIELD not in record.extra:
        raise LexfusionError(
            f"record {record.id!r} holds no meaning graph",
            cure="only what was read from CAMR, PENMAN or UMR can be written as CAMR",
        )
    try:
        value = record.extra[GRAPH_FIELD]
        nodes = [Node(**_from_json(item, record.text)) for item in value["nodes"]]
        graph = Graph(record.id, value["tokens"], value["form"], doc=record.doc)
        graph.nodes = {node.id: node for node in nodes}
        graph.edges = [Edge(**_from_json(item, record.text)) for item in value["edges"]]
        graph.comments = ["".join(comment) for comment in value["comments"]]
        if nodes and graph.text == record.text and all(_is_sound(e, graph) for e in graph.edges):
            return graph
    except (AttributeError, KeyError, TypeError, ValueError):
        pass
    raise LexfusionError(
        f'the "{GRAPH_FIELD}" field of record {record.id!r} is damaged or does not fit its text',
        cure="convert it again from its source",
    )


def _to_json(part: Node | Edge) -> dict[str, Any]:
    value = asdict(part) | {"spans": [list(span) for span in part.spans] or None}
    return {key: item for key, item in value.items() if item is not None}


def _from_json(value: dict[str, Any], text: str) -> dict[str, Any]:
    spans = tuple(Span(*span) for span in value.get("spans", ()))
    if not all(span.of(text) and 0 <= span.start < span.end <= len(text) for span in spans):
        raise ValueError("a span lies outside the text")
    if not all(isinstance(item, str) for key, item in value.items() if key != "spans"):
        raise TypeError("a name is not a string")
    return value | {"spans": spans}


def _is_sound(edge: Edge, graph: Graph) -> bool:
    has_end = edge.target in graph.nodes if edge.value is None else edge.target is None
    return edge.source in graph.nodes and has_end
