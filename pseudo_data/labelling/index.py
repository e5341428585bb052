"""Which seeds have all three of their words in a text, found in one pass."""

from collections import defaultdict
from collections.abc import Iterable
from operator import itemgetter

import ahocorasick

from corpus_tools.records import Span, Words

_word_of_match = itemgetter(1)


class SeedIndex:
    def __init__(self, triples: Iterable[Words]) -> None:
        self._automaton = ahocorasick.Automaton()
        self._seconds: dict[str, defaultdict[str, set[str]]] = {}
        for words in triples:
            self._seconds.setdefault(words.fusion, defaultdict(set))[words.first].add(words.second)
            for word in words:
                self._automaton.add_word(word, word)
        self._automaton.make_automaton()
        self._fusions = set(self._seconds)
        self._firsts = {fusion: set(seconds) for fusion, seconds in self._seconds.items()}

    def present(self, text: str) -> list[Words]:
        """In sorted order. This is the hot path: the loops over matches all run in C."""
        if not self._fusions:
            return []
        found = set(map(_word_of_match, self._automaton.iter(text)))
        triples = [
            Words(fusion, first, second)
            for fusion in found & self._fusions
            for first in found & self._firsts[fusion]
            for second in found & self._seconds[fusion][first]
        ]
        triples.sort()
        return triples


def occurrences(text: str, word: str) -> list[Span]:
    spans = []
    start = text.find(word)
    while start >= 0:
        spans.append(Span(start, start + len(word)))
        start = text.find(word, start + 1)
    return spans
