"""Reads UMR: a `Words:` line, a sentence graph, alignments and a document graph."""

import re
from collections.abc import Iterable, Iterator

from brat_io.camr.anchors import joined
from brat_io.camr.brackets import parse_tree
from brat_io.camr.building import Warn, build
from brat_io.camr.graph import Graph
from brat_io.camr.text_form import Block, graph_source
from corpus_tools.errors import LexfusionError

_RULE = re.compile(r"#{10,}\s*")
_SENTENCE = re.compile(r"#\s*::\s*snt([0-9]+)")
_HEADING = re.compile(r"#\s*(sentence level graph|alignments?|document level annotation)\b", re.I)
_WORDS = re.compile(r"words\s*:", re.IGNORECASE)
_ALIGNMENT = re.compile(r"\s*([^\s:]+)\s*:(.*)")
_RANGE = re.compile(r"\s*(-?[0-9]{1,9})\s*-\s*(-?[0-9]{1,9})\s*")


def cut_blocks(lines: Iterable[tuple[int, str]]) -> Iterator[Block]:
    block: Block = []
    has_graph = False
    for number, text in lines:
        begins = _RULE.fullmatch(text) or _SENTENCE.match(text) or _WORDS.match(text)
        if has_graph and begins:
            yield block
            block, has_graph = [], False
        if text.strip() and not _RULE.fullmatch(text):
            block.append((number, text))
            has_graph = has_graph or bool(_HEADING.match(text))
    if any(_WORDS.match(text) or _HEADING.match(text) for _, text in block):
        yield block


def read_block(block: Block, default_id: str, warn: Warn) -> Graph:
    """`default_id` is the file's name, a hyphen and the sentence's place in it."""
    head, body, alignments, document = _sections(block)
    words = [text.partition(":")[2].split() for _, text in head if _WORDS.match(text)]
    if len(words) != 1 or not body:
        raise LexfusionError("expected one 'Words:' line and a graph", cure="mend the sentence")
    doc, _, place = default_id.rpartition("-")
    number = next((found[1] for _, text in head if (found := _SENTENCE.match(text))), place)
    graph = Graph(f"{doc}-snt{number}", words[0], "umr", doc=doc)
    kept = [text for _, text in head if not _WORDS.match(text) and not text.startswith("Index:")]
    graph.comments = kept + [text for _, text in document]
    build(graph, parse_tree(graph_source(body), body[0][0]), warn)
    for line, text in alignments:
        _align(graph, text, line, warn)
    return graph


def _sections(block: Block) -> tuple[Block, Block, Block, Block]:
    sections: dict[str, Block] = {"head": [], "s": [], "a": [], "d": []}
    current = "head"
    for number, text in block:
        if heading := _HEADING.match(text):
            current = heading[1][0].lower()
        else:
            sections[current].append((number, text))
    return sections["head"], sections["s"], sections["a"], sections["d"]


def _align(graph: Graph, text: str, line: int, warn: Warn) -> None:
    """Ranges count tokens from 1, and `0-0` is none. One that cannot be right is left out."""
    found = _ALIGNMENT.fullmatch(text)
    if not found or found[1] not in graph.nodes:
        warn(f"the alignment {text.strip()!r} names no node", line)
        return
    spans = []
    for part in found[2].split(","):
        bounds = _RANGE.fullmatch(part)
        first, last = map(int, bounds.groups()) if bounds else (1, 0)
        if 0 < first <= last <= len(graph.tokens):
            spans += graph.token_spans[first - 1 : last]
        elif not first == last <= 0:
            outside = f"{part.strip()!r}, outside its {len(graph.tokens)} words"
            warn(f"{found[1]} is aligned to {outside}; read as unaligned there", line)
    graph.nodes[found[1]].spans = joined(spans)
