"""Where in a paragraph a seed's words make a case, and how surely."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import accumulate

from corpus_tools.records import Span, Words
from pseudo_data.candidates.search import Pair, Spans, nearest_pairs
from pseudo_data.labelling.index import occurrences
from pseudo_data.words import CLAUSE_MARKS, NAME_ENDING, dictionary

# A recipe yields each place of a seed's words, with a confidence from 0 to 1.
Recipe = Callable[[str, Words], Iterator[tuple[Spans, float]]]

MAX_GAP = 6
MAX_REVERSED_GAP = 4

# What each doubt leaves of a case's score, in the order of their precision on training data.
_PER_GAP_CHARACTER = 0.995
_INSIDE_A_WORD = 0.98
_LONG_WORD = 0.9  # the guidelines ask for the shortest words
_WIDE_GAP = 0.62
_INSIDE_A_DERIVED_WORD = 0.6  # 共同 in 共同体; a fusion word keeps its meaning there
_IN_A_NAME = 0.6
_REVERSED_WITH_A_GAP = 0.56

# jieba sees a match, the words that compete with it, and this many characters on each side.
_CONTEXT = 1
_CLAUSE_BREAK = re.compile(f"[{CLAUSE_MARKS}]")
_NAMES_AND_IDIOMS = frozenset({"nt", "i"})


def place_checked(text: str, words: Words) -> Iterator[tuple[Spans, float]]:
    """Each occurrence of the fusion word, with the nearest pair that belongs together."""
    pairs = list(_close_pairs(text, words))
    fusions = occurrences(text, words.fusion) if pairs else []
    fusion_fits = [
        (fusion, fit) for fusion in fusions if (fit := _fit(text, fusion, _INSIDE_A_WORD))
    ]
    if not fusion_fits:
        return
    fits = {
        (first, second): fit
        for first, second in pairs
        if (fit := _word_fit(text, first)) and (fit := fit * _word_fit(text, second))
    }
    pairs = list(fits)
    for fusion, fit in fusion_fits:
        for first, second in nearest_pairs(fusion, pairs)[:1]:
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


def _word_fit(text: str, span: Span) -> float:
    return _fit(text, span, _INSIDE_A_DERIVED_WORD) * (
        _LONG_WORD if span.end - span.start > 3 else 1
    )


def _fit(text: str, span: Span, in_a_derived_word: float) -> float:
    """1 for a word as jieba cuts it, less inside a word (受访者), 0 across two (接受访问)."""
    known = dictionary()
    left, right = known.reach_across(text, span.start)
    inner_left, outer_right = known.reach_across(text, span.end)
    if left == right and inner_left == outer_right:
        return 1.0  # with no rival word, jieba would cut at both ends
    offset = max(min(left, inner_left) - _CONTEXT, 0)
    window = text[offset : max(right, outer_right) + _CONTEXT]
    spare = _spare_characters(window, span.start - offset, span.end - offset)
    return {None: 0.0, 0: 1.0, 1: in_a_derived_word}.get(spare, _INSIDE_A_WORD)


@lru_cache(maxsize=100_000)
def _spare_characters(window: str, start: int, end: int) -> int | None:
    """How much longer jieba's word is than the match. None where the match is no part of it."""
    known = dictionary()
    cuts = [0, *accumulate(map(len, known.cut(window, guess_new_words=False)))]
    left, right = max(c for c in cuts if c <= start), min(c for c in cuts if c >= end)
    if (left, right) == (start, end):
        return 0
    host = window[left:right]
    inner_cuts = [*cuts, *(left + offset for offset, _ in known.parts(host))]
    if any(start < cut < end for cut in inner_cuts) or (left < start and end < right):
        return None
    return None if known.word_class(host) in _NAMES_AND_IDIOMS else len(host) - (end - start)
