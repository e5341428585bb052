"""The network: a reader of characters under a mention decoder and a pair decoder."""

import copy
from typing import NamedTuple

import torch
from torch import Tensor, nn

from models.encoder import Encoder
from models.joint.hints import CHARACTER_HINTS, PAIR_HINTS, echo_hints
from models.joint.sememes import SememeEncoder
from models.joint.senses import SenseBatch
from models.joint.settings import JointSettings
from models.joint.tags import Tag, mention_crf
from models.layers.adapter import Adapter
from models.layers.biaffine import Biaffine

# Nearly every character is outside a mention, and nearly every pair unlinked: start from there.
_OUTSIDE_PRIOR = 4.0
_LINK_PRIOR = -8.0


class Batch(NamedTuple):
    texts: list[str]
    mask: Tensor  # [batch, length]
    codes: Tensor  # [batch, length]: the code points of Chinese characters, else 0
    features: Tensor | None  # [batch, length, size], where BERT is frozen
    senses: SenseBatch | None


class Reading(NamedTuple):
    vectors: Tensor  # [batch, length, size]
    pair_hints: Tensor | None
    sense_weights: Tensor | None  # [links]


class Reader(nn.Module):
    """BERT, the sememe encoder and the adapter. A frozen BERT stays outside, behind its cache."""

    def __init__(self, settings: JointSettings, encoder: Encoder, sememes: int) -> None:
        super().__init__()
        self.settings = settings
        self.encoder = encoder if settings.fine_tune else None
        self.sememes = SememeEncoder(sememes, encoder.size, settings) if sememes else None
        self.keeps_bert = not self.sememes or settings.combine == "concat"
        inputs = encoder.size * self.keeps_bert + CHARACTER_HINTS * settings.hints
        inputs += self.sememes.size if self.sememes else 0
        self.dropout = nn.Dropout(settings.dropout)
        self.adapter = Adapter(inputs, settings.adapter_size) if settings.adapter_size else None
        self.size = settings.adapter_size or inputs

    def forward(self, batch: Batch) -> Reading:
        bert = self.encoder(batch.texts) if self.encoder else batch.features
        assert bert is not None
        parts = [bert] if self.keeps_bert else []
        pair_hints = sense_weights = None
        if self.sememes:
            sememe_vectors, sense_weights = self.sememes(bert, batch.senses)
            parts.append(sememe_vectors)
        if self.settings.hints:
            character_hints, pair_hints = echo_hints(bert, batch.codes)
            parts.append(character_hints)
        vectors = torch.cat(parts, -1)
        # One mask for a whole text, as in Dozat and Manning: far fewer random numbers.
        vectors = vectors * self.dropout(torch.ones_like(vectors[:, :1]))
        if self.adapter:
            vectors = self.adapter(vectors, batch.mask)
        return Reading(vectors, pair_hints, sense_weights)


class JointNetwork(nn.Module):
    """Joint, the two decoders share one reader. As a pipeline they share no weight at all."""

    def __init__(self, settings: JointSettings, encoder: Encoder, sememes: int = 0) -> None:
        super().__init__()
        self.readers = nn.ModuleList([Reader(settings, encoder, sememes)])
        if not settings.joint:
            own = copy.deepcopy(encoder) if settings.fine_tune else encoder
            self.readers.append(Reader(settings, own, sememes))
        size = self.all_readers[0].size
        self.emit = nn.Linear(size, len(Tag))
        self.crf = mention_crf()
        self.mention_bonus = settings.mention_bonus
        self.tags = nn.Embedding(len(Tag), settings.tag_size)
        self.biaffine = Biaffine(size + settings.tag_size, settings.pair_size, _LINK_PRIOR)
        self.hint_weights = nn.Parameter(torch.zeros(PAIR_HINTS)) if settings.hints else None
        with torch.no_grad():
            self.emit.bias[Tag.OUTSIDE] = _OUTSIDE_PRIOR

    @property
    def all_readers(self) -> list[Reader]:
        return [reader for reader in self.readers if isinstance(reader, Reader)]

    def forward(self, batch: Batch) -> tuple[Tensor, Reading]:
        """Tag scores [batch, length, tags], and the reading that `pair_logits` takes."""
        readings = [reader(batch) for reader in self.readers]
        return self.emit(readings[0].vectors).float(), readings[-1]

    def best_tags(self, emissions: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The best path [batch, length] and its probability [batch], with `mention_bonus` given."""
        outside = torch.arange(len(Tag), device=emissions.device) == Tag.OUTSIDE
        emissions = emissions.detach() - self.mention_bonus * outside
        tags, score = self.crf.decode(emissions, mask)
        with torch.no_grad():
            return tags, (score - self.crf.log_partition(emissions, mask)).exp().clamp(max=1)

    def pair_logits(self, reading: Reading, tags: Tensor) -> Tensor:
        """[batch, from, to]: is `from` a fusion character, and `to` inside its word?"""
        logits: Tensor = self.biaffine(torch.cat([reading.vectors, self.tags(tags)], -1)).float()
        if reading.pair_hints is not None and self.hint_weights is not None:
            logits = logits + reading.pair_hints @ self.hint_weights
        return logits
