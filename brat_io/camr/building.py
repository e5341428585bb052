"""From a bracketed tree to a graph's nodes and edges."""

from collections.abc import Callable, Iterator

from brat_io.camr.anchors import anchor_spans, check_word, is_anchor, joined
from brat_io.camr.brackets import Branch, Leaf, Tree
from brat_io.camr.graph import Edge, Graph, Node
from corpus_tools.errors import LexfusionError
from corpus_tools.records import Span

# Told of what is odd but can be read: the problem, and its line.
Warn = Callable[[str, int], None]


def build(graph: Graph, top: Tree, warn: Warn) -> None:
    """Fill an empty graph. In the CAMR form, ids give the alignments."""
    trees = list(_walk(top))
    for tree in trees:
        try:
            _add_node(graph, tree, warn)
        except LexfusionError as error:
            error.line = tree.line
            raise
    for tree in trees:
        for branch in tree.branches:
            try:
                graph.edges.append(_edge(graph, tree.variable, branch, warn))
            except LexfusionError as error:
                error.line = branch.line
                raise
    for node in graph.nodes.values():
        if node.coref:
            antecedent = graph.nodes.get(node.coref, node)
            node.concept = graph.words(node.spans) or antecedent.concept


def _walk(tree: Tree) -> Iterator[Tree]:
    yield tree
    for branch in tree.branches:
        if isinstance(branch.value, Tree):
            yield from _walk(branch.value)


def _add_node(graph: Graph, tree: Tree, warn: Warn) -> None:
    """A repeated node is a re-entrancy, unless it has another concept."""
    concept, name = tree.concept.text, tree.variable
    spans = anchor_spans(name, graph) if graph.form == "camr" else _aligned(graph, tree.concept)
    if known := graph.nodes.get(name):
        if concept in ("", known.concept):
            return
        tree.variable = f"{name}-{len(graph.nodes)}"
        warn(f"{name} is both {known.concept!r} and {concept!r}; read as two nodes", tree.line)
    refers = graph.form == "camr" and is_anchor(concept) and not tree.concept.quoted
    graph.nodes[tree.variable] = Node(tree.variable, concept, spans, concept if refers else None)


def _edge(graph: Graph, source: str, branch: Branch, warn: Warn) -> Edge:
    edge, end = Edge(source, branch.role), branch.value
    if branch.marker:
        edge.word, edge.spans = branch.marker[1], check_word(*branch.marker, graph)
    if isinstance(end, Tree):
        edge.target = end.variable
    elif end.anchor:
        edge.value = end.text
        edge.spans = edge.spans or anchor_spans(end.anchor, graph)
        # Names are sometimes given in full or in another script, so a difference is no fault.
        if not branch.marker and edge.spans and (held := graph.words(edge.spans)) != end.text:
            warn(f"{end.anchor} is given as {end.text!r} but stands for {held!r}", branch.line)
    elif not end.quoted and end.text in graph.nodes:
        edge.target = end.text
    elif not end.quoted and graph.form == "camr" and is_anchor(end.text):
        problem = f"dangling relation: there is no node {end.text}"
        raise LexfusionError(problem, cure="define the node, or remove the relation")
    else:
        edge.value, edge.spans = end.text, edge.spans or _aligned(graph, end)
    return edge


def _aligned(graph: Graph, leaf: Leaf) -> tuple[Span, ...]:
    if any(token >= len(graph.tokens) for token in leaf.tokens):
        problem = f"{leaf.text!r} is aligned past the sentence's {len(graph.tokens)} tokens"
        raise LexfusionError(problem, cure="count tokens from 0")
    return joined(graph.token_spans[token] for token in leaf.tokens)
