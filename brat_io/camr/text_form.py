"""Reads the CAMR text form and plain PENMAN: comment lines, then a graph."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from brat_io.camr.anchors import anchor_spans
from brat_io.camr.brackets import parse_tree
from brat_io.camr.building import Warn, build
from brat_io.camr.graph import Graph
from corpus_tools.errors import LexfusionError
from corpus_tools.records import Span

# Numbered lines.
Block = list[tuple[int, str]]

_FIELD = re.compile(r"\s*#\s*::\s*(id|snt|wid|tok)(?:\s(.*))?")
_LATER_FIELD = re.compile(r"(?<=[^#\s]) (?=::(?:snt|wid|tok) )")
_RELATION_BRACKETS = re.compile(r":[\w-]+\(\)")
_SENSE = re.compile(r"-[0-9]{2,3}$")


def cut_blocks(lines: Iterable[tuple[int, str]]) -> Iterator[Block]:
    """A sentence begins at a comment or an unindented bracket that follows a graph."""
    block: Block = []
    has_graph, after_blank = False, False
    for number, text in lines:
        if not text.strip():
            after_blank = True
            continue
        is_comment, field = text.lstrip().startswith("#"), _FIELD.match(text)
        begins = is_comment or (after_blank and text.startswith("("))
        repeats = field and field[1] == "id" and any(_FIELD.match(old) for _, old in block)
        if (has_graph and begins) or (repeats and after_blank):
            yield block
            block, has_graph = [], False
        block.append((number, text))
        has_graph, after_blank = has_graph or not is_comment, False
    if has_graph or any(_FIELD.match(text) for _, text in block):
        yield block


def read_block(block: Block, default_id: str, warn: Warn) -> Graph:
    head = [text.strip() for _, text in block if text.lstrip().startswith("#")]
    body = block[len(head) :]
    comments = [part for text in head for part in _LATER_FIELD.sub(r"\n# ", text).split("\n")]
    fields = {found[1]: found[2] or "" for found in filter(None, map(_FIELD.match, comments))}
    if not body:
        raise LexfusionError("the sentence has no graph", cure="add it, or remove the sentence")
    source = graph_source(body)
    is_camr = "wid" in fields or _RELATION_BRACKETS.search(source)
    identifier = next(iter(fields.get("id", "").split("::")[0].split()), default_id)
    graph = Graph(identifier, _tokens(fields), "camr" if is_camr else "penman")
    graph.comments = [text for text in comments if not re.match(r"#\s*::\s*(snt|wid)\s", text)]
    build(graph, parse_tree(source, body[0][0]), warn)
    if not is_camr and not any(node.spans for node in graph.nodes.values()):
        _align_by_words(graph)
    return graph


def graph_source(body: Block) -> str:
    """The lines as one text, with the blank ones back in, so that lines can be counted."""
    lines = dict(body)
    return "\n".join(lines.get(number, "") for number in range(body[0][0], body[-1][0] + 1))


def _tokens(fields: dict[str, str]) -> list[str]:
    if "wid" not in fields:
        if not (tokens := (fields.get("tok") or fields.get("snt") or "").split()):
            raise LexfusionError("the graph has no sentence", cure="add a '# ::snt' line")
        return tokens
    _, *parts = re.split(r"(?:^|\s)x([0-9]+)_", fields["wid"])
    if parts[::2] != [str(number) for number in range(1, len(parts) // 2 + 1)] or not parts:
        raise LexfusionError("'::wid' does not count x1_, x2_ and so on", cure="renumber it")
    tokens = [token.strip(" \t") for token in parts[1::2]]
    if "snt" in fields and "".join(fields["snt"].split()) != "".join("".join(tokens).split()):
        raise LexfusionError("'::snt' and '::wid' give different sentences", cure="mend one")
    return tokens if tokens[-1] else tokens[:-1]


def _align_by_words(graph: Graph) -> None:
    """Plain PENMAN has no alignments. Trust ids that name tokens, or else words that occur once."""
    lemmas = {name: _SENSE.sub("", graph.label(name)) for name in graph.nodes}
    try:
        by_id = {name: spans for name in lemmas if (spans := anchor_spans(name, graph))}
    except LexfusionError:
        by_id = {}
    if 2 * sum(graph.words(spans) == lemmas[name] for name, spans in by_id.items()) > len(by_id):
        for name, spans in by_id.items():
            graph.nodes[name].spans = spans
        return
    uses = Counter(lemmas.values())
    for name, lemma in lemmas.items():
        if lemma and uses[lemma] == 1 and (span := _only_place(lemma, graph)):
            graph.nodes[name].spans = (span,)


def _only_place(word: str, graph: Graph) -> Span | None:
    if graph.tokens.count(word) == 1:
        return graph.token_spans[graph.tokens.index(word)]
    if graph.text.count(word) == 1 and not word.isascii():
        return Span(graph.text.index(word), graph.text.index(word) + len(word))
    return None
