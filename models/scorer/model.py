"""The whole scorer: what it knows, its filter, BERT and its networks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import torch
from torch import Tensor

from corpus_tools.records import LabelOrigin, Triple
from models.encoder import Encoder
from models.scorer.network import Network
from models.scorer.settings import ScorerSettings
from models.scorer.shortlist import Choice, shortlist
from models.scorer.table import log_chances, slots, tabulate
from pseudo_data.candidates.expansions import Expansions
from pseudo_data.candidates.finder import CandidateFinder
from pseudo_data.seeds import Seed
from pseudo_data.synonyms import Synonyms
from pseudo_data.trees import Trees, sigmoid

# Enough choices that clauses of one length fill a batch, and few enough to keep memory flat.
_CHOICES_AT_ONCE = 1000


@dataclass
class Scorer:
    settings: ScorerSettings
    synonyms: Synonyms
    seeds: list[Seed]
    expansions: Expansions
    filter: Trees
    encoder: Encoder
    network: Network

    @cached_property
    def finder(self) -> CandidateFinder:
        return CandidateFinder(self.synonyms, self.seeds, self.expansions)

    def choices(self, texts: Sequence[str]) -> Iterator[Choice]:
        least = self.settings.filter_threshold
        for index, text in enumerate(texts):
            yield from shortlist(index, text, self.finder.find(text), self.filter, least)

    @torch.no_grad()
    def predict(self, texts: Sequence[str], least: float = 0.0) -> list[list[Triple]]:
        """For each text, the best triple of every fusion word on its shortlist, with its score.

        A word is passed over unless the filter gives one of its pairs a chance of `least`.
        """
        found: list[list[Triple]] = [[] for _ in texts]
        choices = (c for c in self.choices(texts) if sigmoid(c.filter_logits).max() >= least)
        while batch := list(islice(choices, _CHOICES_AT_ONCE)):
            logits = self.network(tabulate(batch, self.encoder.read))
            for choice, triple in zip(batch, decide(batch, logits), strict=True):
                found[choice.paragraph].append(triple)
        return found


def decide(choices: Sequence[Choice], logits: Tensor) -> list[Triple]:
    """Each choice's likeliest pair, scored by the chance that the word is a fusion at all.

    Rival pairs are mostly as good as each other, so their chances add up.
    """
    chances = log_chances(logits, slots(choices) >= 0).exp()
    picks, scores = chances[:, 1:].argmax(1).tolist(), (1 - chances[:, 0]).tolist()
    best = [choice.spans[pick] for choice, pick in zip(choices, picks, strict=True)]
    return [
        Triple(fusion, first, second, score=round(score, 3), source=LabelOrigin.PREDICTED.value)
        for (fusion, first, second), score in zip(best, scores, strict=True)
    ]
