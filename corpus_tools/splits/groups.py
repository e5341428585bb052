"""Things that belong together because they, or others between them, share something."""

from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)


class Groups(Generic[T]):
    """Disjoint sets. Whatever was never joined is a group of its own."""

    def __init__(self) -> None:
        self._above: dict[T, T] = {}

    def leader(self, member: T) -> T:
        while member in self._above:
            above = self._above[member]
            self._above[member] = self._above.get(above, above)
            member = above
        return member

    def join(self, one: T, other: T) -> None:
        one, other = self.leader(one), self.leader(other)
        if one != other:
            self._above[other] = one
