"""Batches of like lengths, so that little time goes to padding."""

import random
from collections.abc import Iterable, Sequence

# Lengths are blurred by this share before sorting, so that batches differ from epoch to epoch.
_JITTER = 0.15


def sorted_batches(lengths: Sequence[int], budget: int) -> list[list[int]]:
    """Indices, shortest first, in batches whose padded size is within `budget`.

    >>> sorted_batches([9, 2, 3, 30], budget=10)
    [[1, 2], [0], [3]]
    """
    return _fill(sorted(range(len(lengths)), key=lengths.__getitem__), lengths, budget)


def shuffled_batches(lengths: Sequence[int], budget: int, rng: random.Random) -> list[list[int]]:
    """Like `sorted_batches`, with other neighbours and another order at each call."""
    blurred = [length * rng.uniform(1 - _JITTER, 1 + _JITTER) for length in lengths]
    batches = _fill(sorted(range(len(lengths)), key=blurred.__getitem__), lengths, budget)
    rng.shuffle(batches)
    return batches


def _fill(order: Iterable[int], lengths: Sequence[int], budget: int) -> list[list[int]]:
    batches: list[list[int]] = []
    longest = 0
    for index in order:
        longest = max(longest, lengths[index], 1)
        if not batches or longest * (len(batches[-1]) + 1) > budget:
            batches.append([])
            longest = lengths[index]
        batches[-1].append(index)
    return batches
