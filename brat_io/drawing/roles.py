"""Which word each fusion character stands for, where the arrows do not all say."""

from collections.abc import Sequence
from typing import NamedTuple

from brat_io.drawing.names import FIRST, LINK, SECOND
from corpus_tools.errors import LexfusionError
from corpus_tools.records import Span


class Pair(NamedTuple):
    first: Span
    second: Span
    guessed: bool = False


def pair_words(text: str, fusion: Span, words: Sequence[tuple[str, Span]]) -> list[Pair]:
    """The pairs of separation words that (arrow label, word) entries give one fusion word."""
    firsts, seconds, loose = (
        list(dict.fromkeys(span for label, span in words if label == role))
        for role in (FIRST, SECOND, LINK)
    )
    word = fusion.of(text)
    if len(loose) == 2 and not firsts and not seconds:
        return [_by_borrowing(text, word, *sorted(loose))]
    if len(loose) == 1 and bool(firsts) != bool(seconds):
        firsts, seconds = firsts or loose, seconds or loose
    elif len(words) > 1:
        for span in sorted(set(loose).difference(firsts, seconds)):
            has_first, has_second = (char in span.of(text) for char in word)
            if has_first == has_second:
                raise _unpaired(word)
            (firsts if has_first else seconds).append(span)
    if not firsts or not seconds:
        missing = " or ".join(r for r, found in ((FIRST, firsts), (SECOND, seconds)) if not found)
        lack = "one arrow" if loose and len(words) == 1 else f"no {missing} word"
        raise LexfusionError(
            f"half a triple: {word!r} has {lack}",
            cure="link it to both words (other names for the arrows need --map)",
        )
    if len(firsts) > 1 and len(seconds) > 1:
        raise _unpaired(word)
    return [Pair(first, second) for first in firsts for second in seconds]


def _by_borrowing(text: str, word: str, earlier: Span, later: Span) -> Pair:
    in_order = (word[0] in earlier.of(text)) + (word[1] in later.of(text))
    swapped = (word[0] in later.of(text)) + (word[1] in earlier.of(text))
    if swapped > in_order:
        return Pair(later, earlier)
    return Pair(earlier, later, guessed=swapped == in_order)


def _unpaired(word: str) -> LexfusionError:
    return LexfusionError(
        f"the words linked to {word!r} can be paired in more than one way",
        cure="give each triple a Fusion span of its own",
    )
