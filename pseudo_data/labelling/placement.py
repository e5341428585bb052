"""Where in a paragraph a seed's words make a case, and how surely."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import accumulate

from corpus_tools.records import Span, Words
from pseudo_data.candidates.search import Pair, Spans, nearest_pairs
from pseudo_data.labelling.index import occurrences
from pseudo_data.words import CLAUSE_MARKS, HAN, NAME_ENDING, dictionary

# A recipe yields each place of a seed's words, with a confidence from 0 to 1.
Recipe = Callable[[str, Words], Iterator[tuple[Spans, float]]]

MAX_GAP = 6
MAX_REVERSED_GAP = 4

# What each doubt leaves of a case's score, in the order of their precision on training data.
_PER_GAP_CHARACTER = 0.995
_INSIDE_A_WORD = 0.98
_WIDE_GAP = 0.73
_IN_A_NAME = 0.6
_REVERSED_WITH_A_GAP = 0.56

# jieba sees this many characters on each side of a match: its cuts rarely depend on more.
_CONTEXT = 5
_HAN_BEFORE = re.compile(f"[{HAN}]*$")
_HAN_AFTER = re.compile(f"[{HAN}]*")
_CLAUSE_BREAK = re.compile(f"[{CLAUSE_MARKS}]")
_NAMES_AND_IDIOMS = frozenset({"nt", "i"})


def place_checked(text: str, words: Words) -> Iterator[tuple[Spans, float]]:
    """Each occurrence of the fusion word, with the nearest pair that belongs together."""
    fits = {
        (first, second): fit
        for first, second in _close_pairs(text, words)
        if (fit := _fit(text, first)) and (fit := fit * _fit(text, second))
    }
    pairs = list(fits)
    for fusion in occurrences(text, words.fusion) if pairs else ():
        if (nearest := nearest_pairs(fusion, pairs)) and (fit := _fit(text, fusion)):
            first, second = nearest[0]
            fit *= _IN_A_NAME if NAME_ENDING.match(text, fusion.end) else 1
            yield (fusion, first, second), fit * fits[first, second] * _closeness(first, second)


def place_literally(text: str, words: Words) -> Iterator[tuple[Spans, float]]:
    """The paper's recipe: the three words occur, wherever and however."""
    firsts, seconds = occurrences(text, words.first), occurrences(text, words.second)
    for fusion in occurrences(text, words.fusion):
        first = _nearest(firsts, fusion)
        if first and (second := _nearest(seconds, first, fusion)):
            yield (fusion, first, second), 1.0


RECIPES: dict[str, Recipe] = {"checked": place_checked, "paper": place_literally}


def _closeness(first: Span, second: Span) -> float:
    gap = first.gap(second)
    looseness = _REVERSED_WITH_A_GAP if gap and second < first else _WIDE_GAP if gap > 2 else 1
    return looseness * _PER_GAP_CHARACTER**gap


def _nearest(spans: list[Span], anchor: Span, *avoided: Span) -> Span | None:
    middle = bisect_left(spans, anchor)
    around = spans[max(middle - 8, 0) : middle + 8]
    free = (span for span in around if not any(map(span.overlaps, (anchor, *avoided))))
    return min(free, key=anchor.gap, default=None)


def _close_pairs(text: str, words: Words) -> Iterator[Pair]:
    """The places where the two words stand a few characters apart in one clause."""
    length = len(words.second)
    for first in occurrences(text, words.first):
        earliest = max(first.start - MAX_REVERSED_GAP - length, 0)
        start = text.rfind(words.second, earliest, first.start)
        if start >= 0 and not _CLAUSE_BREAK.search(text, start + length, first.start):
            yield first, Span(start, start + length)
        start = text.find(words.second, first.end, first.end + MAX_GAP + length)
        if start >= 0 and not _CLAUSE_BREAK.search(text, first.end, start):
            yield first, Span(start, start + length)


def _fit(text: str, span: Span) -> float:
    """1 for a word as jieba cuts it, less inside a word (受访者), 0 across two (接受访问)."""
    before = _HAN_BEFORE.findall(text, max(span.start - _CONTEXT, 0), span.start)[0]
    after = _HAN_AFTER.findall(text, span.end, span.end + _CONTEXT)[0]
    word = span.of(text)
    if not (before or after):
        return 1.0
    known, window = dictionary(), before + word + after
    start, end = len(before), len(before) + len(word)
    cuts = [0, *accumulate(map(len, known.cut(window)))]
    left, right = max(c for c in cuts if c <= start), min(c for c in cuts if c >= end)
    if (left, right) == (start, end):
        return 1.0
    inner = [cut for cut in cuts if start < cut < end]
    if inner:
        # A neighbour that took a character is believed only if the dictionary lists it.
        thieves = (
            window[left : inner[0]] * (left < start),
            window[inner[-1] : right] * (right > end),
        )
        return 0.0 if any(thief in known for thief in thieves) else _INSIDE_A_WORD
    host = window[left:right]
    at_an_edge = left == start or right == end
    splits_it = any(start < left + offset < end for offset, _ in known.parts(host))
    if splits_it or not at_an_edge or known.word_class(host) in _NAMES_AND_IDIOMS:
        return 0.0
    return _INSIDE_A_WORD
