"""A small trainable stack on frozen vectors, which stands in for fine-tuning."""

from torch import Tensor, nn
from torch.nn import functional

HEADS = 4


class Adapter(nn.Module):
    """A projection, then neighbours, the whole text, and neighbours again, each as a residual."""

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.project = nn.Linear(inputs, size)
        self.near = nn.ModuleList(nn.Linear(3 * size, size) for _ in range(2))
        self.attend = nn.Linear(size, 3 * HEADS * -(-size // (2 * HEADS)))
        self.merge = nn.Linear(self.attend.out_features // 3, size)
        self.norms = nn.ModuleList(nn.LayerNorm(size) for _ in range(4))

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        """[batch, length, inputs] to [batch, length, size]. Padding changes nothing."""
        state = self.project(vectors)
        state = state + functional.gelu(self.near[0](_with_neighbours(self.norms[0](state), mask)))
        state = state + self._attention(self.norms[1](state), mask)
        state = state + functional.gelu(self.near[1](_with_neighbours(self.norms[2](state), mask)))
        output: Tensor = self.norms[3](state)
        return output

    def _attention(self, state: Tensor, mask: Tensor) -> Tensor:
        query, key, value = self.attend(state).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        heads = functional.scaled_dot_product_attention(query, key, value, mask[:, None, None])
        merged: Tensor = self.merge(heads.transpose(1, 2).flatten(2))
        return merged


def _with_neighbours(state: Tensor, mask: Tensor) -> Tensor:
    """[batch, length, size] to [batch, length, 3 * size]."""
    padded = functional.pad(state * mask[..., None], (0, 0, 1, 1))
    return padded.flatten(1).unfold(1, 3 * state.shape[-1], state.shape[-1])
