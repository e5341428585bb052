"""Choices as tensors, a row a candidate, and their logits as one softmax a choice."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from models.scorer.reading import Read, read_candidates, read_words
from models.scorer.shortlist import MAX_RIVALS, Choice
from pseudo_data.candidates.finder import words_at

IMPOSSIBLE = -1e4


class Table(NamedTuple):
    """`words` and `clauses` are [candidates, VECTORS, size]. The rest are as in `Choice`."""

    features: Tensor
    filter_logits: Tensor
    rivalry: Tensor
    words: Tensor
    clauses: Tensor

    def take(self, rows: Tensor) -> "Table":
        return Table(*(column[rows] for column in self))


def tabulate(choices: Sequence[Choice], read: Read) -> Table:
    candidates = [(choice.text, spans) for choice in choices for spans in choice.spans]
    return Table(
        torch.from_numpy(np.concatenate([choice.features for choice in choices])),
        torch.from_numpy(np.concatenate([choice.filter_logits for choice in choices])),
        torch.from_numpy(np.concatenate([choice.rivalry for choice in choices])),
        read_words([words_at(spans, text) for text, spans in candidates], read),
        read_candidates(candidates, read),
    )


def slots(choices: Sequence[Choice]) -> Tensor:
    """[choices, MAX_RIVALS]: each choice's rows of the table, then -1."""
    sizes = torch.tensor([len(choice.spans) for choice in choices])
    places = torch.arange(MAX_RIVALS)
    rows = (sizes.cumsum(0) - sizes)[:, None] + places
    return rows.masked_fill(places >= sizes[:, None], -1)


def log_chances(logits: Tensor, filled: Tensor) -> Tensor:
    """Logits [..., candidates] and the slots that they fill -> [..., choices, 1 + MAX_RIVALS].

    Column 0 is the chance that the word is no fusion.
    """
    grid = logits.new_full((*logits.shape[:-1], *filled.shape), IMPOSSIBLE)
    grid[..., filled] = logits
    return pad(grid, (1, 0)).log_softmax(-1)
