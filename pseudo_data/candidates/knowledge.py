"""Features of a triple's three words that hold wherever they stand."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache

from corpus_tools.records import Words
from pseudo_data.seeds import Seed, Verdict
from pseudo_data.synonyms import Link, Synonyms, collect_synonyms
from pseudo_data.words import dictionary

_CLASS_GROUPS = (
    ("v", "vd", "vg", "vi"),
    ("vn", "an"),
    ("n", "ng"),
    ("a", "ad", "ag", "b", "z", "d"),
    ("ns",),
    ("nt", "nz", "j"),
    ("nr", "nrt", "nrfg"),
    ("",),
)
_GROUP_OF = {name: index for index, group in enumerate(_CLASS_GROUPS) for name in group}
_ONE_HOT = [
    [float(i == j) for j in range(len(_CLASS_GROUPS))] for i in range(len(_CLASS_GROUPS) + 1)
]


def class_features(word: str) -> list[float]:
    """The word's class, one-hot. Function words and numerals are all zeros."""
    return _ONE_HOT[_GROUP_OF.get(dictionary().word_class(word), -1)]


class Knowledge:
    """What the dictionary, the thesauri and the reviewed seeds say about three words."""

    def __init__(self, synonyms: Synonyms, seeds: Iterable[Seed] = ()) -> None:
        self.verdicts = {seed.words: seed.verdict for seed in seeds if seed.verdict}
        self.accepted = [w for w, verdict in self.verdicts.items() if verdict is Verdict.ACCEPTED]
        self._parts = {verdict: Counter[tuple[str, ...]]() for verdict in Verdict}
        for words, verdict in self.verdicts.items():
            self._parts[verdict].update(_parts(words))
        listed = ((c, word, link) for word, links in synonyms.items() for c, link in links.items())
        learnt = (
            (character, word, Link.SEED)
            for fusion, *pair in self.accepted
            for character, word in zip(fusion, pair, strict=True)
        )
        self.synonyms = collect_synonyms([*listed, *learnt])
        self.features = lru_cache(maxsize=50_000)(self._features)
        self._link_features = lru_cache(maxsize=100_000)(self._link)

    def _features(self, words: Words) -> list[float]:
        fusion, first, second = words
        known = dictionary()
        verdict = self.verdicts.get(words)
        row: list[float] = [verdict is v for v in Verdict if v]
        accepted, rejected = self._parts[Verdict.ACCEPTED], self._parts[Verdict.REJECTED]
        for part in _parts(words):
            # The triple's own verdict stands above; these counts are of its relatives alone.
            row.append(math.log1p(accepted.get(part, 0) - (verdict is Verdict.ACCEPTED)))
            row.append(math.log1p(rejected.get(part, 0) - (verdict is Verdict.REJECTED)))
        row.append(math.log1p(self._parts[Verdict.DOUBTFUL].get(("fusion", fusion), 0)))
        return [
            *row,
            known.log_count(fusion),
            *class_features(fusion),
            *self._link_features(fusion[0], first),
            *self._link_features(fusion[1], second),
            fusion[0] in second,
            fusion[1] in first,
            fusion[0] in self.synonyms.get(second, ()),
            fusion[1] in self.synonyms.get(first, ()),
            fusion[0] == fusion[1],
            # A fusion word that is a synonym of one of its words does not need the other.
            len(self.synonyms.get(fusion, {}).keys() & self.synonyms.get(first, {}).keys()),
            len(self.synonyms.get(fusion, {}).keys() & self.synonyms.get(second, {}).keys()),
            known.log_count(first + second),
            known.word_class(first + second) in ("nt", "nz"),
        ]

    def _link(self, character: str, word: str) -> list[float]:
        known = dictionary()
        link = self.synonyms.get(word, {}).get(character, 0)
        return [
            character in word,
            word[0] == character,
            word[-1] == character,
            bool(link & Link.HOWNET),
            bool(link & Link.CILIN),
            bool(link & Link.GLOSS),
            len(word),
            known.log_count(word),
            known.log_count(character),
            *class_features(word),
            *class_features(character)[:5],
        ]


def _parts(words: Words) -> Iterator[tuple[str, ...]]:
    """The parts that a triple can share with another."""
    fusion, first, second = words
    yield "fusion", fusion
    yield "fusion, first", fusion, first
    yield "fusion, second", fusion, second
    yield "pair", first, second
    yield "first link", fusion[0], first
    yield "second link", fusion[1], second
    yield "first character", fusion[0]
    yield "second character", fusion[1]
