"""Character vectors for the paper's baselines: from a word2vec text file, or learnt."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from corpus_tools.errors import LexfusionError
from corpus_tools.files.text import read_lines

_FORM = "write a character and its numbers a line, as word2vec's text format does"
_UNKNOWN = 0


class CharacterVectors(nn.Module):
    """A character outside `alphabet` reads as zeros."""

    def __init__(self, alphabet: str, size: int) -> None:
        super().__init__()
        self.alphabet, self.size = alphabet, size
        self._rows = {character: row for row, character in enumerate(alphabet, 1)}
        self.table = nn.Embedding(len(alphabet) + 1, size, padding_idx=_UNKNOWN)

    def forward(self, texts: Sequence[str]) -> Tensor:
        """Vectors [texts, longest, size]."""
        rows = [torch.tensor([self._rows.get(c, _UNKNOWN) for c in text]) for text in texts]
        ids = pad_sequence(rows, batch_first=True, padding_value=_UNKNOWN)
        vectors: Tensor = self.table(ids.to(self.table.weight.device))
        return vectors


def new_vectors(texts: Iterable[str], size: int, path: Path | None) -> CharacterVectors:
    """Rows for the characters of `texts` and of the file. Training goes on from the file's."""
    given = read_word2vec(path) if path else {}
    alphabet = "".join(sorted(set(given).union(*texts)))
    vectors = CharacterVectors(alphabet, len(next(iter(given.values()))) if given else size)
    if given:
        known = torch.tensor(list(given.values()))
        with torch.no_grad():
            vectors.table.weight *= known.std(correction=0)
            vectors.table.weight[[alphabet.index(character) + 1 for character in given]] = known
    return vectors


def read_word2vec(path: Path) -> dict[str, list[float]]:
    """The vectors of single characters. Words, and the header if there is one, are passed over."""
    vectors: dict[str, list[float]] = {}
    size = 0
    for line, text in read_lines(path):
        word, _, rest = text.replace("\t", " ").partition(" ")
        is_header = word.isdigit() and rest.strip().isdigit()
        if len(word) != 1 or is_header:
            continue
        try:
            numbers = [float(number) for number in rest.split()]
        except ValueError:
            numbers = []
        if not numbers or not all(map(math.isfinite, numbers)):
            raise LexfusionError(f"{word} has no row of numbers", path=path, line=line, cure=_FORM)
        size = size or len(numbers)
        if len(numbers) != size:
            problem = f"{word} has {len(numbers)} numbers, and the rows before it {size}"
            raise LexfusionError(problem, path=path, line=line, cure="mend or remove the line")
        vectors.setdefault(word, numbers)
    if not vectors:
        raise LexfusionError("holds no vector of a single character", path=path, cure=_FORM)
    return vectors
