"""The small networks that judge a candidate from a frozen BERT's vectors."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from models.scorer.reading import VECTORS
from models.scorer.shortlist import RIVALRY_COLUMNS
from models.scorer.table import Table
from pseudo_data.candidates.expansions import EXPANSION_COLUMNS
from pseudo_data.candidates.finder import WORD_COLUMNS
from pseudo_data.candidates.knowledge import VERDICT_COLUMNS

# The columns that hold wherever the three words stand, less the triple's own verdict.
FACTS = slice(VERDICT_COLUMNS, WORD_COLUMNS)

# Rows of `read_candidates` to compare: each character with its own word, the character that the
# word lends, and the other word; then the two characters, and the two words, with each other.
_LEFT = [0, 1, 0, 1, 0, 1, 0, 2]
_RIGHT = [2, 3, 4, 5, 3, 2, 1, 3]
COSINES = len(_LEFT) + 1


def cosines(vectors: Tensor) -> Tensor:
    """[candidates, VECTORS, size] -> [candidates, COSINES]; the last is word to pair."""
    unit = normalize(vectors, dim=-1)
    whole = torch.cosine_similarity(unit[:, :2].sum(1), unit[:, 2:4].sum(1), dim=-1)
    return torch.cat([(unit[:, _LEFT] * unit[:, _RIGHT]).sum(-1), whole[:, None]], 1)


class Standardiser(nn.Module):
    """[rows, columns] -> the same, each column scaled as it was when `adapt` saw it."""

    mean: Tensor
    spread: Tensor

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(columns))
        self.register_buffer("spread", torch.ones(columns))

    def adapt(self, rows: Tensor) -> None:
        self.mean, self.spread = rows.mean(0), rows.std(0, correction=0) + 0.1

    def forward(self, rows: Tensor) -> Tensor:
        return (rows - self.mean) / self.spread


class Comparer(nn.Module):
    """Vectors [candidates, VECTORS, size] and facts [candidates, facts] -> logits [candidates]."""

    def __init__(self, size: int, facts: int, width: int, dropout: float) -> None:
        super().__init__()
        self.project = nn.Linear(size, width)
        self.from_vectors = nn.Sequential(
            nn.Dropout(dropout), nn.Linear((VECTORS + len(_LEFT)) * width, width)
        )
        self.from_cosines = nn.Linear(COSINES, width)
        self.scale = Standardiser(facts)
        self.from_facts = nn.Sequential(nn.Dropout(dropout), nn.Linear(facts, width))
        self.output = nn.Sequential(nn.GELU(), nn.Dropout(dropout), nn.Linear(width, 1))

    def forward(self, vectors: Tensor, facts: Tensor) -> Tensor:
        vectors = vectors.float()
        small = self.project(vectors)
        joined = torch.cat([small, small[:, _LEFT] * small[:, _RIGHT]], 1).flatten(1)
        hidden = self.from_vectors(joined) + self.from_facts(self.scale(facts))
        # Cosines between BERT's vectors crowd around 0.6.
        logits: Tensor = self.output(hidden + self.from_cosines(8 * (cosines(vectors) - 0.6)))
        return logits[:, 0]


class Judge(nn.Module):
    """Opinions [candidates, opinions] -> logits [candidates], as corrections of the first opinion.

    It is several small networks side by side, whose mean varies less than any one of them.
    """

    def __init__(self, opinions: int, members: int = 4, width: int = 32) -> None:
        super().__init__()
        self.scale = Standardiser(opinions)
        self.members = nn.ModuleList(
            nn.Sequential(
                nn.Dropout(0.1),
                nn.Linear(opinions, width),
                nn.GELU(),
                nn.Dropout(0.3),
                nn.Linear(width, 1),
            )
            for _ in range(members)
        )

    def each(self, opinions: Tensor) -> Tensor:
        """[members, candidates]"""
        scaled = self.scale(opinions)
        return torch.stack([member(scaled)[:, 0] for member in self.members]) + 0.6 * opinions[:, 0]

    def forward(self, opinions: Tensor) -> Tensor:
        return self.each(opinions).mean(0)


class Network(nn.Module):
    """`prior` learns from reviewed seeds; `words` and `clauses` go on from it, on gold cases."""

    def __init__(self, size: int, width: int, dropout: float) -> None:
        super().__init__()
        self.prior, self.words, self.clauses = (
            Comparer(size, FACTS.stop - FACTS.start, width, dropout) for _ in range(3)
        )
        self.judge = Judge(4 + VERDICT_COLUMNS + RIVALRY_COLUMNS + EXPANSION_COLUMNS + 2 * COSINES)

    def tuned_opinions(self, table: Table) -> Tensor:
        """[candidates, 2]"""
        facts = table.features[:, FACTS]
        return torch.stack([self.words(table.words, facts), self.clauses(table.clauses, facts)], 1)

    def opinions(self, table: Table, tuned: Tensor) -> Tensor:
        """All that the judge hears: [candidates, opinions]."""
        return torch.cat(
            [
                table.filter_logits[:, None],
                self.prior(table.words, table.features[:, FACTS])[:, None],
                tuned,
                table.features[:, :VERDICT_COLUMNS],
                table.rivalry,
                table.features[:, WORD_COLUMNS - EXPANSION_COLUMNS : WORD_COLUMNS],
                cosines(table.words.float()),
                cosines(table.clauses.float()),
            ],
            1,
        )

    def forward(self, table: Table) -> Tensor:
        """Logits [candidates]."""
        logits: Tensor = self.judge(self.opinions(table, self.tuned_opinions(table)))
        return logits
