"""Inputs to chunks, which only depend on the text and the chunk size, and chunks to records."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from corpus_tools.files.text import StrPath, decode_blocks
from corpus_tools.progress import Tally
from corpus_tools.readers.archives import open_streams
from corpus_tools.readers.base import Reading, Source, Unit
from corpus_tools.readers.folders import list_files
from corpus_tools.readers.formats import READERS, check_format, recognise
from corpus_tools.records import Record

PARAGRAPHS_READ = "paragraphs read"

_STREAMING_CHUNK_CHARS = 50_000


class Piece(NamedTuple):
    """The part of a chunk that comes from one file."""

    source: Source
    format: str
    units: list[Unit]


Chunk = list[Piece]


def read_records(
    inputs: Sequence[StrPath],
    *,
    encoding: str | None = None,
    format: str | None = None,
    tally: Tally | None = None,
) -> Iterator[Record]:
    """Stream the paragraphs of files, folders, archives and `-` (stdin), in order.

    Each file's encoding and format are recognised unless they are given. What was read and
    dropped is added to `tally`.
    """
    check_format(format)
    reading = Reading(_STREAMING_CHUNK_CHARS, Tally() if tally is None else tally)
    reading.tally[PARAGRAPHS_READ] += 0
    for source, name, units in _cut_files(list_files(inputs), reading, encoding, format):
        for unit in units:
            for _, record in READERS[name].parse(unit, source):
                reading.tally[PARAGRAPHS_READ] += 1
                yield record


def cut_chunks(
    files: Iterable[tuple[Path, str]], reading: Reading, encoding: str | None = None
) -> Iterator[Chunk]:
    """Chunks of about `reading.chunk_chars` characters: large files split, small ones joined."""
    chunk: Chunk = []
    size = 0
    for source, format, units in _cut_files(files, reading, encoding, None):
        piece = None
        for unit in units:
            if piece is None:
                chunk.append(piece := Piece(source, format, []))
            piece.units.append(unit)
            size += len(unit[2])
            if size >= reading.chunk_chars:
                yield chunk
                chunk, size, piece = [], 0, None
    if chunk:
        yield chunk


def parse_piece(piece: Piece) -> Iterator[tuple[int, Record]]:
    """Yield (line number, record)."""
    parse, sources = READERS[piece.format].parse, itertools.repeat(piece.source)
    return itertools.chain.from_iterable(map(parse, piece.units, sources))


def _cut_files(
    files: Iterable[tuple[Path, str]], reading: Reading, encoding: str | None, format: str | None
) -> Iterator[tuple[Source, str, Iterator[Unit]]]:
    for path, member in files:
        for source, stream in open_streams(path, member):
            blocks = decode_blocks(stream, source.name, encoding)
            first = next(blocks, (1, ""))
            name = format or recognise(first[1], source.name)
            yield source, name, READERS[name].cut(itertools.chain([first], blocks), source, reading)
