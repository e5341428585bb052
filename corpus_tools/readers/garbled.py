"""Spots Sogou text that was converted as if it were GBK.

GBK lacks the paragraph break, bytes FD A3. A lenient converter drops or replaces FD, joins A3 to
half of the next character, and goes on one byte out of step: 论坛上， becomes Ｂ厶成希.
"""

import re

from corpus_tools.errors import LexfusionError
from corpus_tools.progress import log

PARAGRAPH_BREAK = "\ue40c"

# Each begins with a full-width character, which is what A3 and a lead byte make.
_REPLACED_BREAK = re.compile("[?\ufffd][！＃０-ｗ]")
_DROPPED_BREAK = re.compile("[。！？”）：；](?=([！＃０-Ｗ][^\x00-\x7f]{5}))")
_FEWEST_TO_REFUSE, _SHARE_TO_REFUSE = 3, 0.1
_PROBLEM = "damaged by a conversion through GBK, which garbles the start of each paragraph"
_CURE = "use the original GB18030 file"


class DamageWatch:
    """Follows the documents of one file."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._documents = self._garbled = self._unmarked = self._first_line = 0
        self._has_breaks = False

    def is_garbled(self, content: str, line: int) -> bool:
        self._documents += 1
        if PARAGRAPH_BREAK in content:
            self._has_breaks = True
            return False
        marked = ("?" in content or "\ufffd" in content) and _REPLACED_BREAK.search(content)
        if not (marked or self._has_dropped_break(content)):
            return False
        self._garbled += 1
        self._unmarked += not marked
        self._first_line = self._first_line or line
        # A break that left no mark often goes unseen, so the rest of such a file is not trusted.
        if self._unmarked >= max(_FEWEST_TO_REFUSE, _SHARE_TO_REFUSE * self._documents):
            raise LexfusionError(_PROBLEM, path=self._name, line=self._first_line, cure=_CURE)
        return True

    def _has_dropped_break(self, content: str) -> bool:
        """A file that has shown a whole break is probably sound, so it takes more evidence."""
        return any(
            _is_out_of_step(text, rare=2)
            or (not self._has_breaks and text[0] >= "Ａ" and _is_out_of_step(text[:4], rare=1))
            for text in _DROPPED_BREAK.findall(content)
        )

    def warn(self) -> None:
        if self._garbled:
            dropped = f"{self._garbled:,} documents dropped, and others may be damaged too"
            log.warning(f"{self._name}:{self._first_line}: {_PROBLEM}: {dropped}; {_CURE}")


def _is_out_of_step(text: str, rare: int) -> bool:
    """Has it this many rare characters as it stands, and none one byte further on?"""
    data = text.encode("gb18030")
    return _count_rare(data) >= rare and _count_rare(data[1:]) == 0


def _count_rare(data: bytes) -> int:
    """Byte pairs outside GB2312's punctuation, full-width ASCII and 3,755 common characters."""
    return sum(
        trail < 0xA1 or not (lead in (0xA1, 0xA3) or 0xB0 <= lead <= 0xD7)
        for lead, trail in zip(data[::2], data[1::2], strict=False)
    )
