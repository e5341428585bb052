"""A sentence's meaning graph, aligned to characters."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from corpus_tools.errors import LexfusionError
from corpus_tools.limits import MAX_SENTENCE_CHARS
from corpus_tools.records import Span

GRAPH_FIELD = "camr"
NAME = "name"
ROLE = r'[A-Za-z][^\s():~"]*'


@dataclass(slots=True)
class Node:
    """A concept. It has no `spans` if it was added by the annotator, or could not be aligned.

    A pronoun has the word itself as its concept, and its antecedent's id as `coref`.
    """

    id: str
    concept: str
    spans: tuple[Span, ...] = ()
    coref: str | None = None


@dataclass(slots=True)
class Edge:
    """A relation, named without its colon, to either a `target` node or a constant `value`.

    `word` is the function word that expresses it. `spans` is where that word, or else the
    constant, stands.
    """

    source: str
    role: str
    target: str | None = None
    value: str | None = None
    word: str | None = None
    spans: tuple[Span, ...] = ()

    def __post_init__(self) -> None:
        if not re.fullmatch(ROLE, self.role):
            raise LexfusionError(f"{self.role!r} is no relation", cure="name one, such as :arg0")


@dataclass
class Graph:
    """`nodes` begins with the top. `comments` are the source's other lines, kept as they were.

    `form` is what it was read from: `camr`, `penman` or `umr`. Only in `camr` do node ids name
    tokens; `spans` mean the same in all.
    """

    id: str
    tokens: list[str]
    form: str = "camr"
    nodes: dict[str, Node] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    doc: str = ""

    def __post_init__(self) -> None:
        if len(self.text) > MAX_SENTENCE_CHARS:
            problem = f"a sentence is longer than {MAX_SENTENCE_CHARS:,} characters"
            raise LexfusionError(problem, cure="give each sentence its own graph")

    @cached_property
    def text(self) -> str:
        """The sentence, without the spaces between its tokens."""
        return "".join(self.tokens)

    @cached_property
    def token_spans(self) -> list[Span]:
        ends = list(accumulate(map(len, self.tokens)))
        return list(map(Span, [0, *ends], ends))

    @property
    def top(self) -> Node:
        return next(iter(self.nodes.values()))

    @cached_property
    def _outgoing(self) -> dict[str, list[Edge]]:
        outgoing: dict[str, list[Edge]] = {}
        for edge in self.edges:
            outgoing.setdefault(edge.source, []).append(edge)
        return outgoing

    def edges_from(self, node: str) -> list[Edge]:
        """Indexed at the first call, so ask only once the graph is complete."""
        return self._outgoing.get(node, [])

    def words(self, spans: tuple[Span, ...]) -> str:
        return "".join(span.of(self.text) for span in spans)

    def name_parts(self, node: str) -> list[Edge]:
        """The `:op` constants that spell a `name` node."""
        if self.nodes[node].concept != NAME:
            return []
        return [e for e in self.edges_from(node) if e.value is not None and e.role[:2] == "op"]

    def label(self, node: str) -> str:
        """A node's concept or, for a name, the name itself."""
        spelled = "".join(edge.value or "" for edge in self.name_parts(node))
        return spelled or self.nodes[node].concept
