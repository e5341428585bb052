"""Spots Sogou text that was converted as if it were GBK.

GBK lacks the paragraph break, bytes FD A3. A lenient converter drops or replaces FD, joins A3 to
half of the next character, and goes on one byte out of step: 论坛上， becomes Ｂ厶成希.
"""

import re

# Each begins with a full-width character, which is what A3 and a lead byte make.
_REPLACED_BREAK = re.compile("[?\ufffd][！＃０-ｗ]")
_DROPPED_BREAK = re.compile("[。！？”）：；](?=([！＃０-Ｗ][^\x00-\x7f]{5}))")
_FEWEST_RARE = 2


def is_garbled(content: str) -> bool:
    """For a document with no paragraph break left in it."""
    if ("?" in content or "\ufffd" in content) and _REPLACED_BREAK.search(content):
        return True
    return any(map(_is_out_of_step, _DROPPED_BREAK.findall(content)))


def _is_out_of_step(text: str) -> bool:
    """Is it full of rare characters as it stands, and free of them one byte further on?"""
    data = text.encode("gb18030")
    return _count_rare(data) >= _FEWEST_RARE and _count_rare(data[1:]) == 0


def _count_rare(data: bytes) -> int:
    """Byte pairs outside GB2312's punctuation, full-width ASCII and 3,755 common characters."""
    return sum(
        trail < 0xA1 or not (lead in (0xA1, 0xA3) or 0xB0 <= lead <= 0xD7)
        for lead, trail in zip(data[::2], data[1::2], strict=False)
    )
