"""Reads the CAMRP tuple form: a relation a row, with the sentences in a second file."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from brat_io.camr.anchors import anchor_spans, check_word
from brat_io.camr.graph import NAME, Edge, Graph, Node
from brat_io.camr.text_form import Block
from corpus_tools.errors import LexfusionError
from corpus_tools.files.text import StrPath, display_name, read_lines

HEADER = (
    "句子编号\t节点编号1\t概念1\t同指节点1\t关系\t关系编号\t关系对齐词\t节点编号2\t概念2\t同指节点2",
    "sid\tnid1\tconcept1\tcoref1\trel\trid\tralign\tnid2\tconcept2\tcoref2",
)
EMPTY, TOP = "-", ":top"
ID_PREFIX = "export_amr."
_COLUMNS = HEADER[1].count("\t") + 1
_HEADINGS = {row.split("\t")[0] for row in HEADER}


def read_sentences(path: StrPath, encoding: str | None) -> dict[str, list[str]]:
    """Tokens by sentence id, from lines of an id, a tab and the tokens."""
    sentences: dict[str, list[str]] = {}
    for line, text in read_lines(path, encoding):
        if text.strip():
            identifier, *tokens = re.split(r"[ \t]+", text.strip(" \t"))
            if sentences.setdefault(identifier.removeprefix(ID_PREFIX), tokens) != tokens:
                problem = f"two sentences have the id {identifier}"
                raise LexfusionError(problem, path=display_name(path), line=line, cure="rename one")
    return sentences


def cut_blocks(lines: Iterable[tuple[int, str]]) -> Iterator[Block]:
    rows = ((number, text) for number, text in lines if text.strip())
    for identifier, block in groupby(rows, key=lambda row: row[1].split(None, 1)[0]):
        if identifier.lower() not in _HEADINGS:
            yield list(block)


def read_block(block: Block, sentences: dict[str, list[str]]) -> Graph:
    identifier = block[0][1].split(None, 1)[0]
    rows = [(line, _cells(text, line)) for line, text in block]
    if not (tokens := sentences.get(identifier.removeprefix(ID_PREFIX))):
        problem = f"sentence {identifier} is not in the sentence file"
        raise LexfusionError(problem, cure="name the right file with --sentences")
    if sum(cells[4] == TOP for _, cells in rows) != 1:
        raise LexfusionError(f"sentence {identifier} needs one {TOP} row", cure="mend its rows")
    graph = Graph(identifier, tokens)
    rows.sort(key=lambda row: row[1][4] != TOP)
    for line, cells in rows:
        try:
            _add_row(graph, cells)
        except LexfusionError as error:
            error.line = line
            raise
    # Nodes stand in the order of their own rows, so that the rows are written back as they came.
    order = [graph.top.id, *(edge.source for edge in graph.edges), *graph.nodes]
    graph.nodes = {name: graph.nodes[name] for name in order}
    for name in dict.fromkeys(edge.target for edge in graph.edges if edge.role == NAME):
        _spell_name(graph, graph.nodes[str(name)])
    return graph


def _cells(text: str, line: int) -> list[str]:
    cells = [cell.strip() for cell in text.strip().split("\t" if "\t" in text else None)]
    if len(cells) != _COLUMNS:
        problem = f"{len(cells)} columns instead of {_COLUMNS}"
        raise LexfusionError(problem, line=line, cure="separate them with tabs")
    return cells


def _add_row(graph: Graph, cells: list[str]) -> None:
    role, marker, word = cells[4:7]
    if role != TOP:
        _add_node(graph, *cells[1:4])
        edge = Edge(cells[1], role.removeprefix(":"), cells[7])
        if marker != EMPTY:
            edge.word, edge.spans = word, check_word(marker, word, graph)
        elif word != EMPTY:
            edge.word = word
        graph.edges.append(edge)
    _add_node(graph, *cells[7:])


def _add_node(graph: Graph, name: str, concept: str, coref: str) -> None:
    node = graph.nodes.setdefault(name, Node(name, concept, anchor_spans(name, graph)))
    if node.concept != concept:
        problem = f"{name} is both {node.concept!r} and {concept!r}"
        raise LexfusionError(problem, cure="give each concept its own id")
    node.coref = node.coref if coref == EMPTY else coref


def _spell_name(graph: Graph, node: Node) -> None:
    """A row has the name itself for a concept, where the text form has `name` and its parts."""
    if node.concept == NAME or node.coref:
        return
    places = [anchor_spans(f"x{part}", graph) for part in node.id[1:].split("_x")]
    parts = [(graph.words(spans), spans) for spans in places]
    if "".join(word for word, _ in parts) != node.concept:
        parts = [(node.concept, node.spans)]
    node.concept = NAME
    for number, (word, spans) in enumerate(parts, 1):
        graph.edges.append(Edge(node.id, f"op{number}", value=word, spans=spans))
