"""A frozen BERT for many short texts."""

from collections.abc import Sequence
from copy import deepcopy
from functools import cached_property

from torch import Tensor

from models.encoder.bert import Encoder
from models.encoder.int8 import Int8Encoder


class FrozenEncoder(Encoder):
    """Reads in int8 on a CPU, in training too, so that the heads learn from what they will see."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__(encoder.bert, encoder.characters, encoder.name)

    @cached_property
    def _int8(self) -> Int8Encoder:
        return Int8Encoder(self)

    def release_layers(self) -> None:
        """Free the full-precision layers where int8 reads. After this, `read` alone works."""
        if self.device.type == "cpu":
            self._int8 = Int8Encoder(self)
            # A copy, because any one loaded weight keeps the whole file mapped.
            self.bert.embeddings = deepcopy(self.bert.embeddings)
            del self.bert.encoder.layer[:]

    def fingerprint(self) -> str:
        return super().fingerprint() + ("-int8" if self.device.type == "cpu" else "")

    def read(self, texts: Sequence[str]) -> list[Tensor]:
        if self.device.type != "cpu":
            return super().read(texts)
        return self._int8.read(texts)
