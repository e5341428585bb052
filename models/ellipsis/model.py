"""The network with what feeds it, and its verdicts on phrases."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from corpus_tools.records import Span
from models.devices import mixed_precision
from models.ellipsis.contexts import Context
from models.ellipsis.network import Batch, CueModel, HybridNetwork, Logits
from models.ellipsis.settings import EllipsisSettings
from models.ellipsis.vectors import CharacterVectors
from models.encoder import Encoder

# The linear model's part in a verdict.
_CUE_SHARE = 0.3
_BATCH_PHRASES = 64


class Verdict(NamedTuple):
    """`concept` and `antecedent` (in the paragraph) are what holds if the phrase is elliptical."""

    score: float
    concept: str
    antecedent: Span | None


class EllipsisModel(nn.Module):
    def __init__(
        self, settings: EllipsisSettings, labels: Sequence[str], reader: Encoder | CharacterVectors
    ) -> None:
        super().__init__()
        self.settings, self.labels, self.reader = settings, list(labels), reader
        self.network = HybridNetwork(settings, reader.size, len(labels))
        self.cues = CueModel(len(labels)) if settings.detect else None
        # How a frozen BERT's vectors are had. Training puts a cache here.
        self.features: Callable[[Sequence[str]], list[Tensor]] | None = None
        if isinstance(reader, Encoder) and not settings.fine_tune:
            self.features = reader.requires_grad_(False).read

    @property
    def device(self) -> torch.device:
        return self.network.narrow.weight.device

    def train(self, mode: bool = True) -> "EllipsisModel":
        super().train(mode)
        self.reader.train(mode and self.features is None)
        return self

    def forward(self, contexts: Sequence[Context]) -> Logits:
        lengths = [len(context.text) for context in contexts]
        if self.settings.hints:
            marks = [context.zones for context in contexts]
            tags = [context.word_tags for context in contexts]
        else:
            marks = tags = [
                [int(c.span.start <= place < c.span.end) for place in range(len(c.text))]
                for c in contexts
            ]
        columns = (lengths, [context.span for context in contexts], _padded(marks), _padded(tags))
        rest = (torch.tensor(column, device=self.device) for column in columns)
        logits: Logits = self.network(Batch(self._vectors([c.text for c in contexts]), *rest))
        return logits

    def cue_logits(self, contexts: Sequence[Context]) -> Logits | None:
        if self.cues is None:
            return None
        logits: Logits = self.cues(torch.tensor([c.cues for c in contexts], device=self.device))
        return logits

    @torch.no_grad()
    def passes_gate(self, contexts: Sequence[Context]) -> list[bool]:
        """Whether each phrase is likely enough to be worth BERT's time."""
        logits = self.cue_logits(contexts) if contexts else None
        if logits is None:
            return [True] * len(contexts)
        return (logits.elliptical.sigmoid() >= self.settings.gate).tolist()

    @torch.no_grad()
    def judge(self, contexts: Sequence[Context]) -> list[Verdict]:
        """Only contexts of one length share a batch, so that no verdict depends on padding."""
        by_length = defaultdict(list)
        for context in dict.fromkeys(contexts):
            by_length[len(context.text)].append(context)
        verdicts: dict[Context, Verdict] = {}
        for alike in by_length.values():
            for start in range(0, len(alike), _BATCH_PHRASES):
                batch = alike[start : start + _BATCH_PHRASES]
                verdicts.update(zip(batch, self._verdicts(batch), strict=True))
        return [verdicts[context] for context in contexts]

    def _verdicts(self, contexts: list[Context]) -> list[Verdict]:
        with mixed_precision(self.device):
            elliptical, concepts, antecedent = self(contexts)
        scores = [1.0] * len(contexts)
        if (cues := self.cue_logits(contexts)) is not None:
            scores = elliptical.float().lerp(cues.elliptical, _CUE_SHARE).sigmoid().tolist()
            concepts = concepts.float().lerp(cues.concepts, _CUE_SHARE)
        nouns: list[Span | None] = [None] * len(contexts)
        if antecedent is not None:
            nouns = list(map(_best_word, contexts, antecedent.float().softmax(1).tolist()))
        labels = [self.labels[index] for index in concepts.argmax(1).tolist()]
        return list(map(Verdict, scores, labels, nouns))

    def _vectors(self, texts: list[str]) -> Tensor:
        if self.features is None:
            vectors: Tensor = self.reader(texts)
            return vectors
        return pad_sequence(self.features(texts), batch_first=True).to(self.device).float()


def _padded(rows: list[list[int]]) -> list[list[int]]:
    longest = max(map(len, rows))
    return [row + [0] * (longest - len(row)) for row in rows]


def _best_word(context: Context, shares: list[float]) -> Span | None:
    """The word that draws the most attention, unless "not in the text" draws more."""
    best = max(context.earlier_words, key=lambda w: sum(shares[w.start : w.end]), default=None)
    if best is None or sum(shares[best.start : best.end]) <= shares[-1]:
        return None
    return Span(best.start + context.offset, best.end + context.offset)
