"""What a reader is: a cheap cut, made in order, and a parse that any process can do."""

import hashlib
from codecs import utf_16_le_encode
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from corpus_tools.progress import Tally
from corpus_tools.records import Record

# (number of the first line, whole lines), as `decode_blocks` yields them.
Blocks = Iterable[tuple[int, str]]

# (number of the first line, stem of its ids, raw text): a document, or a run of whole lines.
# A plain tuple, because a million of them are pickled for each gigabyte.
Unit = tuple[int, str, str]


class Source(NamedTuple):
    """One text file. `name` is for messages; `member` is its path in a folder or an archive."""

    name: str
    member: str = ""


@dataclass
class Reading:
    """What one pass over the inputs remembers from file to file."""

    chunk_chars: int
    tally: Tally = field(default_factory=Tally)
    documents: set[int] = field(default_factory=set)
    openings: Tally = field(default_factory=Tally)


class Reader(NamedTuple):
    cut: Callable[[Blocks, Source, Reading], Iterator[Unit]]
    parse: Callable[[Unit, Source], Iterator[tuple[int, Record]]]


def digest(text: str) -> bytes:
    # Python holds Chinese as UTF-16 already, so this encoding is little more than a copy.
    return hashlib.sha256(utf_16_le_encode(text)[0]).digest()
