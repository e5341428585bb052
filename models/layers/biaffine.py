"""A score for every ordered pair of positions (Dozat and Manning, 2017)."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Biaffine(nn.Module):
    """One logit a pair, which is all that a softmax over two classes depends on."""

    def __init__(self, inputs: int, size: int, prior: float = 0.0) -> None:
        super().__init__()
        self.project = nn.Linear(inputs, 2 * size)
        # The last row and column meet a constant 1, and so hold the linear terms and the bias.
        weight = torch.zeros(size + 1, size + 1)
        weight[-1, -1] = prior
        self.weight = nn.Parameter(weight)

    def forward(self, vectors: Tensor) -> Tensor:
        """[batch, length, inputs] to [batch, from, to]."""
        halves = functional.gelu(self.project(vectors)).chunk(2, -1)
        source, target = (functional.pad(half, (0, 1), value=1.0) for half in halves)
        return source @ self.weight @ target.mT
