"""Where words stand in a paragraph."""

from collections import defaultdict

from corpus_tools.records import Span

# A longer text holds so many seeds that an index is cheaper than a search for each.
_INDEXED_FROM_CHARS = 20_000


class Places:
    def __init__(self, text: str) -> None:
        self.text = text
        self._found: dict[str, list[Span]] = {}
        self._starts: defaultdict[str, list[int]] = defaultdict(list)
        if len(text) >= _INDEXED_FROM_CHARS:
            for start in range(len(text) - 1):
                self._starts[text[start : start + 2]].append(start)

    def of(self, word: str) -> list[Span]:
        """In order, and overlapping ones too."""
        if word not in self._found:
            self._found[word] = (
                self._look_up(word) if self._starts and word[1:] else self._search(word)
            )
        return self._found[word]

    def _look_up(self, word: str) -> list[Span]:
        starts = self._starts[word[:2]]
        return [Span(at, at + len(word)) for at in starts if self.text.startswith(word, at)]

    def _search(self, word: str) -> list[Span]:
        spans = []
        start = self.text.find(word)
        while start >= 0:
            spans.append(Span(start, start + len(word)))
            start = self.text.find(word, start + 1)
        return spans
