"""Words and their senses."""

import hashlib
from collections.abc import Iterable, Iterator, KeysView
from functools import cache, cached_property
from typing import NamedTuple

from corpus_tools.hownet.notation import Edges, parse_definition


class Entry(NamedTuple):
    """One sense as its source writes it."""

    word: str
    part_of_speech: str
    definition: str


class Sense(NamedTuple):
    """A sememe graph. `sememes[0]` is the head; `edges` are (parent, child) positions."""

    sememes: tuple[str, ...]
    edges: Edges


@cache
def _sense(definition: str) -> Sense:
    return Sense(*parse_definition(definition))


class HowNet:
    """Definitions are parsed when first asked for, so loading takes a fraction of a second."""

    def __init__(self, entries: Iterable[Entry], source: str) -> None:
        self.source = source
        self._entries: dict[str, list[Entry]] = {}
        self._senses: dict[str, tuple[Sense, ...]] = {}
        for entry in entries:
            self._entries.setdefault(entry.word, []).append(entry)

    @property
    def words(self) -> KeysView[str]:
        return self._entries.keys()

    def entries(self) -> Iterator[Entry]:
        for entries in self._entries.values():
            yield from entries

    def senses(self, word: str) -> tuple[Sense, ...]:
        """The word's distinct graphs, in the source's order; none for an unknown word."""
        if word not in self._senses and word in self._entries:
            senses = dict.fromkeys(_sense(entry.definition) for entry in self._entries[word])
            self._senses[word] = tuple(sense for sense in senses if sense.sememes)
        return self._senses.get(word, ())

    @cached_property
    def sememes(self) -> list[str]:
        """Every sememe that a definition uses, sorted."""
        return sorted({name for e in self.entries() for name in _sense(e.definition).sememes})

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(repr(list(self.entries())).encode()).hexdigest()[:16]

    def matches(self, text: str, longest: int) -> Iterator[tuple[int, int]]:
        """(start, end) of every word of up to `longest` characters, overlapping ones too."""
        for start in range(len(text)):
            for end in range(start + 1, min(start + longest, len(text)) + 1):
                if text[start:end] in self._entries:
                    yield start, end
                if text[start:end] not in self._prefixes:
                    break

    @cached_property
    def _prefixes(self) -> set[str]:
        return {word[:end] for word in self._entries for end in range(1, len(word))}
