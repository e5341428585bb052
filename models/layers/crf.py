"""A linear-chain CRF whose sums and best paths take log(length) steps.

Each position is a matrix of scores from the tag before it to its own. Products of such matrices
are associative, so neighbours are multiplied in pairs, level by level, all at once.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

# Finite, so that no gradient is NaN, and far below any real score.
FORBIDDEN = -1e5


class CRF(nn.Module):
    """`legal` [tags, tags] says which tag may follow which; `first` and `last` are [tags].

    Everywhere `emissions` is [batch, length, tags], and `mask` [batch, length] is true on a
    prefix of each row that is not empty.
    """

    legal: Tensor
    first: Tensor
    last: Tensor

    def __init__(self, legal: Tensor, first: Tensor, last: Tensor) -> None:
        super().__init__()
        self.transitions = nn.Parameter(torch.zeros(legal.shape))
        self.start = nn.Parameter(torch.zeros(first.shape))
        self.end = nn.Parameter(torch.zeros(last.shape))
        for name, value in {"legal": legal, "first": first, "last": last}.items():
            self.register_buffer(name, value, persistent=False)

    def log_partition(self, emissions: Tensor, mask: Tensor) -> Tensor:
        """[batch]: the log of the summed weights of all legal paths."""
        steps = self._steps(emissions, mask)
        while steps.shape[1] > 1:
            steps = _paths_through_pairs(steps).logsumexp(-2)
        return (steps[:, 0, 0] + self._end()).logsumexp(-1)

    def loss(self, emissions: Tensor, allowed: Tensor, mask: Tensor) -> Tensor:
        """[batch]: -log P(the path keeps to `allowed` [batch, length, tags]).

        With one tag allowed everywhere this is the usual loss. With all, a position is unlabelled.
        """
        emissions = emissions.float()
        both = torch.cat([emissions, emissions.masked_fill(~allowed, FORBIDDEN)])
        every, kept = self.log_partition(both, mask.repeat(2, 1)).chunk(2)
        return every - kept

    @torch.no_grad()
    def decode(self, emissions: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The best legal path [batch, length], 0 on padding, and its score [batch]."""
        steps = self._steps(emissions, mask)
        middles = []
        while steps.shape[1] > 1:
            steps, middle = _paths_through_pairs(steps).max(-2)
            middles.append(middle.flatten(-2))
        score, tags = (steps[:, 0, 0] + self._end()).max(-1, keepdim=True)
        # Going down, each stretch knows the tags before it and at its end, and looks up its middle.
        for middle in reversed(middles):
            ends = functional.pad(tags, (1, -1)) * len(self.start) + tags
            tags = torch.stack([middle.gather(-1, ends[..., None])[..., 0], tags], -1).flatten(1)
        return tags[:, : mask.shape[1]] * mask, score[:, 0]

    def _steps(self, emissions: Tensor, mask: Tensor) -> Tensor:
        """[batch, a power of two, from, to]. Padding keeps the tag, at no cost."""
        length, tags = emissions.shape[1:]
        start = self.start.masked_fill(~self.first, FORBIDDEN).expand(1, tags, tags)
        later = self.transitions.masked_fill(~self.legal, FORBIDDEN).expand(length - 1, tags, tags)
        steps = torch.cat([start, later]) + emissions.float()[:, :, None]
        missing = (1 << (length - 1).bit_length()) - length
        steps = functional.pad(steps, (0, 0, 0, 0, 0, missing))
        keep = (1 - torch.eye(tags, device=steps.device)) * FORBIDDEN
        return torch.where(functional.pad(mask, (0, missing))[..., None, None], steps, keep)

    def _end(self) -> Tensor:
        return self.end.masked_fill(~self.last, FORBIDDEN)


def _paths_through_pairs(steps: Tensor) -> Tensor:
    """[batch, n, from, to] to [batch, n / 2, from, middle, to]."""
    return steps[:, 0::2, :, :, None] + steps[:, 1::2, None, :, :]
