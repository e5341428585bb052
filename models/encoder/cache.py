"""A frozen encoder's vectors on disk, so that each text is read by BERT once."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor

from corpus_tools.errors import LexfusionError
from corpus_tools.files.places import cache_folder
from corpus_tools.progress import track
from models.batching import sorted_batches
from models.encoder.bert import Encoder

# Characters read between commits: all that a kill can lose.
_COMMIT_CHARS = {"cpu": 4096, "cuda": 131072}


class FeatureCache:
    """`Encoder.read` with a memory: an SQLite file for each encoder and number of layers."""

    def __init__(self, encoder: Encoder, folder: Path | None = None) -> None:
        self.encoder = encoder
        self.path = (folder or cache_folder("features")) / f"{encoder.fingerprint()}.sqlite"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._explained():
            self._store = sqlite3.connect(self.path, timeout=600)
            self._store.execute("PRAGMA page_size = 65536")
            self._store.execute("CREATE TABLE IF NOT EXISTS features (key PRIMARY KEY, vectors)")

    def fill(self, texts: Iterable[str]) -> int:
        """Compute what is missing, and return how many characters that was."""
        with self._explained():
            missing = [text for text in dict.fromkeys(texts) if text and not self._holds(text)]
            lengths = [len(text) for text in missing]
            batches = sorted_batches(lengths, _COMMIT_CHARS[self.encoder.device.type])
            for batch in track(batches, "BERT features") if len(batches) > 1 else batches:
                self._add([missing[index] for index in batch])
        return sum(lengths)

    def read(self, texts: Sequence[str]) -> list[Tensor]:
        """For each text, fp16 vectors [characters, size] on the CPU."""
        self.fill(texts)
        with self._explained():
            return [self._get(text) for text in texts]

    def _holds(self, text: str) -> bool:
        found = self._store.execute("SELECT 1 FROM features WHERE key = ?", [_key(text)])
        return found.fetchone() is not None

    def _add(self, texts: list[str]) -> None:
        blobs = [vectors.numpy().tobytes() for vectors in self.encoder.read(texts)]
        with self._store:
            rows = zip(map(_key, texts), blobs, strict=True)
            self._store.executemany("INSERT OR IGNORE INTO features VALUES (?, ?)", rows)

    def _get(self, text: str) -> Tensor:
        if not text:
            return torch.empty(0, self.encoder.size, dtype=torch.float16)
        [[blob]] = self._store.execute("SELECT vectors FROM features WHERE key = ?", [_key(text)])
        return torch.frombuffer(bytearray(blob), dtype=torch.float16).view(len(text), -1)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise LexfusionError(
                f"the feature cache cannot be used ({error})",
                path=self.path,
                cure="delete it, or set LEXFUSION_CACHE to a disk with room",
            ) from None


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
