"""CAMR's ids, which name the tokens and characters that a concept stands for."""

import re
from bisect import bisect_right
from collections.abc import Iterable

from brat_io.camr.graph import Graph
from corpus_tools.errors import LexfusionError
from corpus_tools.records import Span

ANCHOR = r"x[0-9]{1,9}(?:_x?[0-9]{1,9})*"


def is_anchor(name: str) -> bool:
    return bool(re.fullmatch(ANCHOR, name))


def anchor_spans(anchor: str, graph: Graph) -> tuple[Span, ...]:
    """Where `x3`, `x1_x2` (two tokens) or `x24_1_2` (two characters of one) stands in the text.

    A number above the count of tokens names an added concept, which stands nowhere.
    """
    if not is_anchor(anchor):
        return ()
    parts = [[int(number) for number in part.split("_")] for part in anchor[1:].split("_x")]
    if not any(0 < token <= len(graph.tokens) for token, *_ in parts):
        return ()
    spans = []
    for token, *characters in parts:
        word = graph.tokens[token - 1] if 0 < token <= len(graph.tokens) else ""
        if not word or not all(0 < character <= len(word) for character in characters):
            problem = f"{anchor} names a token or a character that the sentence does not have"
            raise LexfusionError(problem, cure="check the id against the tokens")
        start, end = graph.token_spans[token - 1]
        spans += [Span(start + n - 1, start + n) for n in characters] or [Span(start, end)]
    return joined(spans)


def spans_anchor(spans: tuple[Span, ...], graph: Graph) -> str:
    """The id that names these spans."""
    characters: dict[int, list[int]] = {}
    for position in (position for span in spans for position in range(*span)):
        token = bisect_right(graph.token_spans, position, key=lambda span: span.end)
        characters.setdefault(token, []).append(position - graph.token_spans[token].start + 1)
    return "_".join(
        f"x{token + 1}"
        + ("" if len(some) == len(graph.tokens[token]) else "".join(f"_{n}" for n in some))
        for token, some in characters.items()
    )


def joined(spans: Iterable[Span]) -> tuple[Span, ...]:
    """The spans in their order, with each that begins where the last ended made one with it."""
    runs: list[Span] = []
    for span in dict.fromkeys(spans):
        if runs and runs[-1].end == span.start:
            runs[-1] = Span(runs[-1].start, span.end)
        elif span.start < span.end:
            runs.append(span)
    return tuple(runs)


def check_word(anchor: str, word: str, graph: Graph) -> tuple[Span, ...]:
    """The spans of `x4/的`, which must hold that word."""
    spans = anchor_spans(anchor, graph)
    if spans and graph.words(spans) != word:
        raise LexfusionError(
            f"{anchor} is given as {word!r} but the sentence has {graph.words(spans)!r} there",
            cure="check the id against the tokens",
        )
    return spans
