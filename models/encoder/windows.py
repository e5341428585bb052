"""Overlapping windows over a text that is longer than a model reads at once."""

from typing import NamedTuple


class Window(NamedTuple):
    """Read `start:end`, and trust `own_start:own_end`. The owned parts tile the text."""

    start: int
    end: int
    own_start: int
    own_end: int

    @property
    def owned(self) -> slice:
        """The owned part, counted from the window's start."""
        return slice(self.own_start - self.start, self.own_end - self.start)


def windows(length: int, size: int, overlap: int) -> list[Window]:
    """The fewest windows of at most `size` that overlap by `overlap`, all about as long.

    >>> windows(10, size=8, overlap=2)
    [Window(start=0, end=6, own_start=0, own_end=5), Window(start=4, end=10, own_start=5, own_end=10)]
    """  # noqa: E501
    if length <= size:
        return [Window(0, length, 0, length)] if length else []
    count = -(-(length - overlap) // (size - overlap))
    starts = [index * (length - overlap) // count for index in range(count + 1)]
    cuts = [0, *(start + overlap // 2 for start in starts[1:-1]), length]
    return [Window(starts[i], starts[i + 1] + overlap, cuts[i], cuts[i + 1]) for i in range(count)]
