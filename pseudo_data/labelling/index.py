"""Which seeds have all three of their words in a text, found in one pass."""

from collections import defaultdict
from collections.abc import Iterable

from ahocorasick_rs import AhoCorasick, Implementation

from corpus_tools.records import Words


class SeedIndex:
    def __init__(self, triples: Iterable[Words]) -> None:
        self._seconds: dict[str, defaultdict[str, set[str]]] = {}
        vocabulary: set[str] = set()
        for words in triples:
            self._seconds.setdefault(words.fusion, defaultdict(set))[words.first].add(words.second)
            vocabulary.update(words)
        # Not pyahocorasick, which walks a node's children in turn: thousands, for Chinese.
        self._automaton = AhoCorasick(
            sorted(vocabulary), store_patterns=True, implementation=Implementation.ContiguousNFA
        )
        self._fusions = set(self._seconds)
        self._firsts = {fusion: set(seconds) for fusion, seconds in self._seconds.items()}

    def present(self, text: str) -> list[Words]:
        """In sorted order. This is the hot path: no loop over the matches runs in Python."""
        found = set(self._automaton.find_matches_as_strings(text, overlapping=True))
        triples = [
            Words(fusion, first, second)
            for fusion in found & self._fusions
            for first in found & self._firsts[fusion]
            for second in found & self._seconds[fusion][first]
        ]
        triples.sort()
        return triples
