"""An augmented copy's text is in no corpus, but it is another paragraph with words swapped."""

import re
from typing import Any

from corpus_tools.errors import LexfusionError
from corpus_tools.records import Record

SWAP = "$swap"

Swap = tuple[int, int, str]  # a place of the old word in the original, and the new word

_LONGEST_WORD = 12


def find_swaps(original: Record, copy: Record) -> list[Swap] | None:
    """None where swapping labelled words does not give the copy."""
    swaps: dict[str, Swap] = {}
    for old, new in zip(original.triples, copy.triples, strict=False):
        if (words := new.words(copy.text)) != old.words(original.text):
            for span, word in zip(old.spans, words, strict=True):
                swaps.setdefault(span.of(original.text), (*span, word))
    found = list(swaps.values())
    if any(len(word) > _LONGEST_WORD for _, _, word in found):
        return None
    return found if apply_swaps(original.text, found) == copy.text else None


def apply_swaps(text: str, swaps: Any) -> str:
    try:
        new = {text[start:end]: word for start, end, word in swaps}
        words = "|".join(map(re.escape, sorted(new, key=len, reverse=True)))
        return re.sub(words, lambda match: new[match[0]], text) if new else text
    except (TypeError, ValueError):
        raise LexfusionError(f'"{SWAP}" is damaged', cure="download the labels again") from None
