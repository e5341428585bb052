"""A graph of any form as CAMR text, or as CAMRP rows."""

import json
import re
from collections.abc import Iterator
from itertools import count

from brat_io.camr.anchors import is_anchor, spans_anchor
from brat_io.camr.graph import Edge, Graph, Node
from brat_io.camr.tuple_form import EMPTY, ID_PREFIX, TOP
from corpus_tools.errors import LexfusionError
from corpus_tools.limits import MAX_NESTING
from corpus_tools.progress import Tally

_INDENT = " " * 6
_PLAIN = re.compile(r'[^\s()":/~\\]+')
_ID_COMMENT = re.compile(r"#\s*::\s*id\s+(\S+)")


class Writer:
    """Gives the nodes CAMR's ids, and counts in `tally` what a form has no room for."""

    def __init__(self, graph: Graph, tally: Tally) -> None:
        self.graph, self.tally = graph, tally
        self._written: set[str] = set()
        kept = [name for name in graph.nodes if graph.form == "camr" and is_anchor(name)]
        self._ids = {name: name for name in kept}
        self._taken = set(kept)
        added = (f"x{number}" for number in count(len(graph.tokens) + 2))
        self._added = (name for name in added if name not in self._taken)
        for node in graph.nodes.values():
            if node.id not in self._ids:
                self._ids[node.id] = self._new_id(node)

    @property
    def sentence_id(self) -> str:
        return "_".join(self.graph.id.removeprefix(ID_PREFIX).split())

    def text(self) -> str:
        words = " ".join(f"x{n}_{token}" for n, token in enumerate(self.graph.tokens, 1))
        lines = [*self._comments(), f"# ::snt {' '.join(self.graph.tokens)}", f"# ::wid {words}"]
        lines.append(self._bracket(self.graph.top, 0))
        self._lose(
            "concepts dropped that the top does not reach",
            len(self.graph.nodes) - len(self._written),
        )
        return "\n".join(lines) + "\n"

    def rows(self) -> Iterator[list[str]]:
        graph = self.graph
        self._lose("comment lines dropped", len(graph.comments))
        yield [self.sentence_id, "x0", "root", EMPTY, TOP, EMPTY, EMPTY, *self._cells(graph.top)]
        for node in graph.nodes.values():
            spelled = set(map(id, graph.name_parts(node.id)))
            for edge in graph.edges_from(node.id):
                if id(edge) not in spelled:
                    relation = [f":{edge.role}", *(self._marker(edge) or (EMPTY, EMPTY))]
                    yield [self.sentence_id, *self._cells(node), *relation, *self._end_cells(edge)]

    def sentence_line(self) -> str:
        """The line for the sentence file, where a token can be neither empty nor hold a space."""
        tokens = [re.sub(r"[ \t]", "_", token) or "_" for token in self.graph.tokens]
        self._lose("sentences with _ for a blank in a token", tokens != self.graph.tokens)
        return f"{self.sentence_id}\t{' '.join(tokens)}\n"

    def _new_id(self, node: Node) -> str:
        name = spans_anchor(node.spans, self.graph)
        if not name or name in self._taken:
            self._lose("alignments dropped that another concept has too", bool(name))
            name = next(self._added)
        self._taken.add(name)
        return name

    def _comments(self) -> list[str]:
        """The source's own comments, among which its `::id` line may hold a date."""
        graph = self.graph
        own = [] if graph.form == "umr" else graph.comments
        comments = [text for text in own if text.startswith("#") and not re.search("[\r\n]", text)]
        self._lose("comment lines dropped", len(graph.comments) - len(comments))
        named = [found[1] for found in map(_ID_COMMENT.match, comments) if found]
        if named == [graph.id]:
            return comments
        identifier = ID_PREFIX + graph.id if graph.id.isdecimal() else "_".join(graph.id.split())
        return [f"# ::id {identifier}", *(text for text in comments if not _ID_COMMENT.match(text))]

    def _bracket(self, node: Node, depth: int) -> str:
        if depth > MAX_NESTING:
            problem = f"graph {self.graph.id!r} is nested more than {MAX_NESTING} deep"
            raise LexfusionError(problem, cure="write it as camr-tuples")
        concept = self._ids.get(node.coref, node.coref) if node.coref else _symbol(node.concept)
        pieces = [f"({self._ids[node.id]} / {concept}"]
        if node.id not in self._written:
            self._written.add(node.id)
            pieces += (self._branch(edge, depth + 1) for edge in self.graph.edges_from(node.id))
        return "".join(pieces) + (" )" if pieces[-1].startswith(" :") else ")")

    def _branch(self, edge: Edge, depth: int) -> str:
        marker = self._marker(edge)
        brackets = f"({marker[0]}/{_symbol(marker[1])})" if marker else "()"
        relation = f"\n{_INDENT * depth}:{edge.role}{brackets} "
        if edge.target is not None:
            return relation + self._bracket(self.graph.nodes[edge.target], depth)
        if edge.spans and edge.word is None:
            return f" :{edge.role} {spans_anchor(edge.spans, self.graph)}/{_symbol(edge.value)}"
        return relation + _symbol(edge.value)

    def _marker(self, edge: Edge) -> tuple[str, ...]:
        if edge.word is None:
            return ()
        return spans_anchor(edge.spans, self.graph) or next(self._added), edge.word

    def _cells(self, node: Node) -> list[str]:
        coref = self._ids.get(node.coref, node.coref) if node.coref else EMPTY
        return [self._ids[node.id], _cell(self.graph.label(node.id)), coref]

    def _end_cells(self, edge: Edge) -> list[str]:
        """A row ends in a node, so a constant becomes one."""
        if edge.target is not None:
            return self._cells(self.graph.nodes[edge.target])
        constant = Node("", edge.value or "", edge.spans if edge.word is None else ())
        return [self._new_id(constant), _cell(constant.concept), EMPTY]

    def _lose(self, what: str, how_many: int) -> None:
        if how_many:
            self.tally[what] += how_many


def _symbol(text: str | None) -> str:
    """A concept or a constant, in quotes where it could be read as anything else."""
    text = _cell(text) if text else ""
    plain = _PLAIN.fullmatch(text) and not is_anchor(text)
    return text if plain else json.dumps(text, ensure_ascii=False)


def _cell(text: str) -> str:
    return " ".join(text.split()) or EMPTY
