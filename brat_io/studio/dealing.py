"""Who reads which paragraph: even loads, and an overlap spread evenly over pairs of people."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import permutations

Hand = list[int]  # the ids of the projects that get one paragraph


@dataclass(frozen=True)
class Overlap:
    """A `share` of the paragraphs goes to `readers` people, and the rest to one."""

    share: float = 0.2
    readers: int = 2


def deal(
    count: int, team: Sequence[int], overlap: Overlap, dealt: Iterable[Hand] = ()
) -> list[Hand]:
    """Hands for `count` more paragraphs, which carry on evenly from those already `dealt`."""
    loads: Counter[int] = Counter()
    meetings: Counter[tuple[int, ...]] = Counter()
    sizes: Counter[bool] = Counter()

    def note(hand: Hand) -> Hand:
        loads.update(hand)
        meetings.update(permutations(hand, 2))
        sizes[len(hand) > 1] += 1
        return hand

    def next_hand() -> Hand:
        shared = sizes[True] < int(overlap.share * (sizes.total() + 1) + 0.5)
        hand: Hand = []
        for _ in range(min(overlap.readers, len(team)) if shared else 1):
            free = (member for member in team if member not in hand)
            hand.append(min(free, key=lambda m: (sum(meetings[m, h] for h in hand), loads[m])))
        return sorted(hand)

    for hand in dealt:
        note(hand)
    return [note(next_hand()) for _ in range(count)]
