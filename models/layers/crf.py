"""A linear-chain CRF whose sums and best paths take log(length) steps.

Each position is a matrix of scores from the tag before it to its own. Products of such matrices
are associative, so neighbours are multiplied in pairs, level by level, all at once.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

# Finite, so that no gradient is NaN, and far below any real score.
FORBIDDEN = -1e5
_NEGLIGIBLE = -30.0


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
        while steps.shape[-1] > 1:
            steps = _log_sum(_paths_through_pairs(steps))
        return _log_sum(steps[0, :, :, 0] + self._end())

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
        while steps.shape[-1] > 1:
            steps, middle = _paths_through_pairs(steps).max(0)
            middles.append(middle.flatten(0, 1))
        score, last = (steps[0, :, :, 0] + self._end()).max(0)
        # Going down, each stretch knows the tags before it and at its end, and looks up its middle.
        tags = last[:, None]
        for middle in reversed(middles):
            ends = functional.pad(tags, (1, 0))[:, :-1] * len(self.start) + tags
            tags = torch.stack([middle.gather(0, ends[None])[0], tags], -1).flatten(1)
        return tags[:, : mask.shape[1]] * mask, score

    def _steps(self, emissions: Tensor, mask: Tensor) -> Tensor:
        """[from, to, batch, a power of two]. Padding keeps the tag, at no cost.

        The few tags come first, so that kernels run along the long axes.
        """
        length, tags = emissions.shape[1:]
        start = self.start.masked_fill(~self.first, FORBIDDEN)[:, None].expand(tags, tags, 1)
        later = self.transitions.masked_fill(~self.legal, FORBIDDEN)[..., None]
        moves = torch.cat([start, later.expand(tags, tags, length - 1)], -1)
        steps = moves[:, :, None] + emissions.float().permute(2, 0, 1).contiguous()
        missing = (0, (1 << (length - 1).bit_length()) - length)
        keep = (1 - torch.eye(tags, device=steps.device))[..., None, None] * FORBIDDEN
        return torch.where(functional.pad(mask, missing), functional.pad(steps, missing), keep)

    def _end(self) -> Tensor:
        return self.end.masked_fill(~self.last, FORBIDDEN)[:, None]


def _paths_through_pairs(steps: Tensor) -> Tensor:
    """[from, to, batch, n] to [middle, from, to, batch, n / 2]."""
    left, right = steps.unflatten(-1, (-1, 2)).unbind(-1)
    return left.transpose(0, 1).contiguous()[:, :, None] + right.contiguous()[:, None]


def _log_sum(scores: Tensor) -> Tensor:
    """`logsumexp(0)`, kept from underflow, which takes a CPU's slow path at each forbidden move."""
    peak = scores.detach().amax(0)
    return peak + (scores - peak).clamp(min=_NEGLIGIBLE).exp().sum(0).log()
