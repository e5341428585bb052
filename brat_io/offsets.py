"""Recognises offsets that another tool counted in another unit."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate

from corpus_tools.records import Span


def _utf16_units(char: str) -> int:
    return 2 if char > "\uffff" else 1


# How wide a character is, in each way of counting that tools are known to use.
_WIDTHS: dict[str, Callable[[str], int]] = {
    "in UTF-16 units": _utf16_units,
    "with CRLF as one character": lambda char: char != "\r",
    "in UTF-16 units and with CRLF as one character": lambda c: _utf16_units(c) - (c == "\r"),
    "with each line break as CRLF": lambda char: 1 + (char == "\n"),
    "without the byte order mark": lambda char: char != "\ufeff",
    "without the byte order mark and with CRLF as one character": lambda c: c not in "\ufeff\r",
    "without line breaks": lambda char: char not in "\r\n",
    "in UTF-8 bytes": lambda char: len(char.encode()),
}


class Miscount:
    """Explains spans of one text that do not hold the words they claim to."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def _ends(self) -> dict[str, list[int]]:
        return {way: list(accumulate(map(width, self.text))) for way, width in _WIDTHS.items()}

    def explain(self, spans: Sequence[Span], words: str) -> str:
        """A clause that names the way of counting under which `spans` give `words`, or ''."""
        for way, ends in self._ends.items():
            if ends and spans[-1].end <= ends[-1]:
                moved = [(bisect_left(ends, s.start + 1), bisect_left(ends, s.end)) for s in spans]
                if " ".join(self.text[first : last + 1] for first, last in moved) == words:
                    return f" (the offsets were counted {way})"
        return ""
