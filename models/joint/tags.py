"""BIO tags for the two kinds of mention."""

from collections.abc import Sequence
from enum import IntEnum

import torch

from corpus_tools.records import Span
from models.layers.crf import CRF


class Tag(IntEnum):
    OUTSIDE = 0
    BEGIN_FUSION = 1
    IN_FUSION = 2
    BEGIN_WORD = 3
    IN_WORD = 4


def mention_crf() -> CRF:
    """A CRF whose every path is well formed, with fusion words of two characters."""
    legal = torch.ones(len(Tag), len(Tag), dtype=torch.bool)
    legal[:, [Tag.IN_FUSION, Tag.IN_WORD]] = False
    legal[Tag.BEGIN_FUSION] = False
    legal[Tag.BEGIN_FUSION, Tag.IN_FUSION] = True
    legal[[Tag.BEGIN_WORD, Tag.IN_WORD], Tag.IN_WORD] = True
    return CRF(legal, first=legal[Tag.OUTSIDE].clone(), last=legal[:, Tag.OUTSIDE].clone())


def span_tags(span: Span, begin: Tag) -> list[int]:
    return [begin, *[begin + 1] * (span.end - span.start - 1)]


def mentions(tags: Sequence[int]) -> tuple[list[Span], list[Span]]:
    """The fusion words and the separation words of a well-formed path."""
    fusions, words = [], []
    for position, tag in enumerate(tags):
        if tag == Tag.BEGIN_FUSION:
            fusions.append(Span(position, position + 2))
        elif tag == Tag.BEGIN_WORD:
            words.append(Span(position, position + 1))
        elif tag == Tag.IN_WORD:
            words[-1] = Span(words[-1].start, position + 1)
    return fusions, words
