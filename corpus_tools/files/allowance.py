"""How far a compressed file may unpack."""

from dataclasses import dataclass
from pathlib import Path

from corpus_tools.errors import LexfusionError
from corpus_tools.limits import FREE_UNPACKED_BYTES, MAX_EXPANSION, MAX_UNPACKED_BYTES


@dataclass
class Allowance:
    """How many bytes one file may unpack to."""

    name: str
    limit: int = MAX_UNPACKED_BYTES
    spent: int = 0

    @classmethod
    def of(cls, path: Path) -> "Allowance":
        if not path.is_file():  # a pipe has no size
            return cls(str(path))
        limit = max(path.stat().st_size * MAX_EXPANSION, FREE_UNPACKED_BYTES)
        return cls(str(path), min(limit, MAX_UNPACKED_BYTES))

    def spend(self, size: int) -> None:
        self.spent += size
        if self.spent > self.limit:
            raise LexfusionError(
                f"unpacks to more than {self.limit:,} bytes, the limit for a file of its size",
                path=self.name,
                cure="if it is sound, unpack it first",
            )
