"""Precision, recall and F from three counts."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Score:
    """Rates run from 0 to 1, and are 0 where there is nothing to divide by."""

    hits: int = 0
    predicted: int = 0
    gold: int = 0

    @property
    def precision(self) -> float:
        return self.hits / self.predicted if self.predicted else 0.0

    @property
    def recall(self) -> float:
        return self.hits / self.gold if self.gold else 0.0

    @property
    def f1(self) -> float:
        return 2 * self.hits / (self.predicted + self.gold) if self.hits else 0.0

    def __add__(self, other: "Score") -> "Score":
        return Score(
            self.hits + other.hits, self.predicted + other.predicted, self.gold + other.gold
        )

    def to_json(self) -> dict[str, Any]:
        names = ("precision", "recall", "f1", "hits", "predicted", "gold")
        return {name: getattr(self, name) for name in names}
