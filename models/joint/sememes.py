"""From sememes to senses to characters: equations 9 to 11 of the paper."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.joint.senses import OFFSETS, SenseBatch
from models.joint.settings import JointSettings
from models.layers.gat import GraphAttention
from models.layers.segments import segment_softmax, segment_sum

_ATTENTION_SIZE = 32


class SememeEncoder(nn.Module):
    def __init__(self, sememes: int, guide_size: int, settings: JointSettings) -> None:
        super().__init__()
        head_size = settings.sememe_size // settings.heads
        graph_size = head_size * settings.heads
        self.size = graph_size + settings.offset_size
        self.sememes = nn.Embedding(sememes, settings.sememe_size)
        self.offsets = nn.Embedding(OFFSETS, settings.offset_size)
        self.gat = GraphAttention(settings.sememe_size, head_size, settings.heads)
        # The paper prints tanh(v[h; s]), and cites Luong's v tanh(W[h; s]). Either product splits
        # into a term for each part, computed once a character or a sense and not once a link.
        luong = settings.sense_attention == "luong"
        hidden = _ATTENTION_SIZE if luong else 1
        self.from_guide = nn.Linear(guide_size, hidden)
        self.from_graph = nn.Linear(graph_size, hidden, bias=False)
        self.from_offset = nn.Linear(settings.offset_size, hidden, bias=False)
        self.to_score = nn.Linear(hidden, 1, bias=False) if luong else nn.Identity()

    def forward(self, guide: Tensor, senses: SenseBatch) -> tuple[Tensor, Tensor]:
        """Vectors [batch, length, size], zero where no word covers, and attention [links].

        `guide` is BERT's output, [batch, length, guide_size].
        """
        graphs = self._graphs(senses)
        offsets = self.offsets(senses.link_offset)
        count = guide.shape[0] * guide.shape[1]
        hidden = (
            self.from_guide(guide).flatten(0, 1).index_select(0, senses.link_character)
            + self.from_graph(graphs).index_select(0, senses.link_sense)
            + self.from_offset(offsets)
        )
        weights = segment_softmax(self.to_score(hidden.tanh()), senses.link_character, count)
        parts = (graphs.index_select(0, senses.link_sense), offsets)
        vectors = [segment_sum(weights * part, senses.link_character, count) for part in parts]
        return torch.cat(vectors, -1).unflatten(0, guide.shape[:2]), weights[:, 0]

    def _graphs(self, senses: SenseBatch) -> Tensor:
        """[senses, graph_size]: the mean of each graph's nodes after the GAT."""
        nodes = functional.elu(self.gat(self.sememes(senses.sememes), senses.nodes, senses.edges))
        return segment_sum(nodes, senses.node_sense, len(senses.sizes)) / senses.sizes[:, None]
