"""What common two-character words can be spelt out as: 房价 as 房屋 or 住房, and 价格 or 售价."""

import math
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from corpus_tools.files.atomic import write_text
from corpus_tools.files.places import shipped
from corpus_tools.files.text import StrPath, read_lines
from corpus_tools.records import Words

EXPANSION_COLUMNS = 18
SHIPPED_EXPANSIONS = "expansions.tsv"

_HEADER = "word\tgrade\tfirsts\tseconds"


class Expansion(NamedTuple):
    """`grade` runs from 0, a word that cannot be spelt out, to 3, a plain contraction."""

    grade: int
    firsts: tuple[str, ...] = ()
    seconds: tuple[str, ...] = ()


_UNLISTED = Expansion(-1)


class Expansions:
    def __init__(self, table: Mapping[str, Expansion] | None = None) -> None:
        self.table = table or {}
        # What a character stands for in other words also speaks for a word that is not listed.
        self._uses = Counter[str]()
        self._spelt_out, self._listed = Counter[tuple[int, str]](), Counter[tuple[int, str]]()
        for word, (grade, *sides) in self.table.items():
            for place, (character, side) in enumerate(zip(word, sides, strict=True)):
                self._uses.update([character + other for other in side])
                self._spelt_out[place, character] += grade
                self._listed[place, character] += 1
        self.features = lru_cache(maxsize=50_000)(self._features)

    @classmethod
    def load(cls, path: StrPath | None = None) -> "Expansions":
        """The shipped table, or a model's copy of it."""
        lines = read_lines(path or shipped(SHIPPED_EXPANSIONS), "utf-8")
        rows = (line.split("\t") for _, line in lines if line != _HEADER)
        return cls(
            {
                word: Expansion(int(grade), *(tuple(side.split()) for side in sides))
                for word, grade, *sides in rows
            }
        )

    def save(self, path: StrPath) -> None:
        with write_text(path) as stream:
            stream.write(f"{_HEADER}\n")
            for word, (grade, firsts, seconds) in sorted(self.table.items()):
                sides = f"\t{' '.join(firsts)}\t{' '.join(seconds)}" if grade else ""
                stream.write(f"{word}\t{grade}{sides}\n")

    def of(self, word: str) -> Expansion:
        return self.table.get(word, _UNLISTED)

    def words(self) -> set[str]:
        return {use[1:] for use in self._uses}

    def _features(self, words: Words) -> list[float]:
        fusion, first, second = words
        grade, firsts, seconds = self.of(fusion)
        one = self._side(0, fusion[0], first, firsts)
        two = self._side(1, fusion[1], second, seconds)
        weaker = [min(one[column], two[column]) for column in range(3)]
        return [grade < 0, max(grade, 0), grade == 0, *weaker, *one, *two]

    def _side(self, place: int, character: str, word: str, listed: tuple[str, ...]) -> list[float]:
        ranked = 1 / math.sqrt(listed.index(word) + 1) if word in listed else 0.0
        nested = any(other in word or word in other for other in listed)
        uses = self._uses.get(character + word, 0)
        return [
            ranked,
            ranked + nested + any(other[-1] == word[-1] for other in listed),
            math.log1p(uses),
            uses / (self._listed.get((place, character), 0) + 3),
            len(set(word).intersection("".join(listed))) / len(word),
            (self._spelt_out.get((place, character), 0) + 1)
            / (self._listed.get((place, character), 0) + 1),
        ]
