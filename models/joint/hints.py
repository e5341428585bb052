"""Where characters echo each other. Not in the paper: the `quick` preset's help on little data.

Two adjacent characters echo when each occurs again, the two close together and yet not as the
same word. An echo's strength is the lesser of the two cosines between BERT's vectors.
"""

import torch
from torch import Tensor
from torch.nn import functional

CHARACTER_HINTS = 6
PAIR_HINTS = 4
_NEAR = 8
_GAIN = 4.0  # Lifts the hints to the scale of BERT's hundreds of dimensions.


@torch.no_grad()
def echo_hints(vectors: Tensor, codes: Tensor) -> tuple[Tensor, Tensor]:
    """[batch, length, CHARACTER_HINTS] and [batch, from, to, PAIR_HINTS].

    `codes` [batch, length] holds the code point of each Chinese character, and 0 elsewhere.
    """
    unit = functional.normalize(vectors.float(), dim=-1)
    positions = torch.arange(codes.shape[1], device=codes.device)
    apart = (positions[:, None] - positions).abs()
    chinese = codes > 0
    cosines = (unit @ unit.mT).float() * (chinese[:, :, None] & chinese[:, None] & (apart > 1))
    same = (codes[:, :, None] == codes[:, None]) & chinese[:, None]
    repeated = same & _shift(same, -1, -1)  # the whole word again, which is no fusion
    first, second = cosines * (same & ~repeated), cosines * (same & ~_shift(repeated, 1, 1))
    first_echo = torch.minimum(first, _shift(_spread(second, _NEAR), -1, 0))
    second_echo = torch.minimum(second, _shift(_spread(first, _NEAR), 1, 0))
    echoes = torch.maximum(first_echo, second_echo)
    peaks = [table.amax(axis) for table in (first_echo, second_echo) for axis in (1, 2)]
    characters = torch.stack([*peaks, first.amax(2), second.amax(2)], -1)
    distance = (apart.log1p() / _GAIN).expand_as(echoes)
    pairs = torch.stack([_spread(echoes, 1), _spread(cosines * same, 1), cosines, distance], -1)
    return characters * _GAIN**2, pairs * _GAIN**2


def _shift(table: Tensor, down: int, right: int) -> Tensor:
    """Move each [from, to] table, with zeros coming in."""
    rows, columns = table.shape[1:]
    padded = functional.pad(table, (1, 1, 1, 1))
    return padded[:, 1 - down : 1 - down + rows, 1 - right : 1 - right + columns]


def _spread(table: Tensor, reach: int) -> Tensor:
    """The greatest value within `reach` columns, and at least 0."""
    return functional.max_pool1d(table.clamp(min=0), 2 * reach + 1, 1, reach)
