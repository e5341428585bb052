"""Tags and pair probabilities to triples."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from corpus_tools.records import Span, Triple
from models.joint.tags import mentions


def decode_triples(
    tags: Sequence[int], links: NDArray[np.float32], max_gap: int, offset: int = 0
) -> Iterator[Triple]:
    """For each fusion word, the two different words that its characters link to best.

    `links` is [from, to]. A link to a word is the mean over the word's characters, and a triple's
    score is that of its weaker link. Triples may share words.
    """
    fusions, words = mentions(tags)
    if not fusions or len(words) < 2:
        return
    starts, ends = np.array(words).T
    gaps = np.maximum(starts[:, None] - ends, starts - ends[:, None])
    possible = (gaps >= 0) & (gaps <= max_gap)
    if not possible.any():
        return
    to_words = np.stack([links[:, start:end].mean(1) for start, end in words], 1)
    for fusion in fusions:
        of_first, of_second = to_words[fusion.start : fusion.end]
        together = np.where(possible, np.outer(of_first, of_second), -1)
        first, second = divmod(int(together.argmax()), len(words))
        spans = [Span(s + offset, e + offset) for s, e in (fusion, words[first], words[second])]
        score = round(float(min(of_first[first], of_second[second])), 4)
        yield Triple(spans[0], spans[1], spans[2], score=score)
