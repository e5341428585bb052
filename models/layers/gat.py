"""Graph attention (Veličković et al., 2018) over many small graphs as one list of edges."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.layers.segments import segment_softmax, segment_sum


class GraphAttention(nn.Module):
    """The heads' outputs are concatenated."""

    def __init__(self, inputs: int, head_size: int, heads: int) -> None:
        super().__init__()
        self.project = nn.Linear(inputs, heads * head_size, bias=False)
        self.source = nn.Parameter(nn.init.xavier_uniform_(torch.empty(heads, head_size)))
        self.target = nn.Parameter(nn.init.xavier_uniform_(torch.empty(heads, head_size)))
        self.bias = nn.Parameter(torch.zeros(heads * head_size))

    def forward(self, table: Tensor, nodes: Tensor, edges: Tensor) -> Tensor:
        """[nodes, heads * head_size], for nodes whose inputs are the rows `nodes` of `table`.

        `edges` is [2, edges], source then target, self-loops included. Many nodes share a row,
        so all that does not depend on the graph is computed once a row.
        """
        vectors = self.project(table).float().unflatten(-1, self.source.shape)
        source, target = nodes[edges]
        scores = (vectors * self.source).sum(-1).index_select(0, source)
        scores = scores + (vectors * self.target).sum(-1).index_select(0, target)
        weights = segment_softmax(functional.leaky_relu(scores, 0.2), edges[1], len(nodes))
        messages = weights[..., None] * vectors.index_select(0, source)
        return segment_sum(messages.flatten(1), edges[1], len(nodes)) + self.bias
