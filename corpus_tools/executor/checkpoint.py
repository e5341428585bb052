"""Finished chunks, kept beside the output until the output is whole.

The journal has an entry for each chunk, in input order: a JSON line (the chunk's key, its counts,
and the size and checksum of its records), then the records.
"""

import json
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from corpus_tools.errors import LexfusionError
from corpus_tools.executor.step import Result
from corpus_tools.files.atomic import naming_no_room
from corpus_tools.progress import Tally
from corpus_tools.readers.base import digest
from corpus_tools.readers.chunks import Chunk


class Checkpoint:
    def __init__(self, journal: IO[bytes], fingerprint: str) -> None:
        self._journal = journal
        self._salt = json.dumps([version("lexfusion"), fingerprint])
        self._end = 0  # of the entries known to belong to this run
        self._resuming = True

    def key(self, chunk: Chunk) -> str:
        """Covers the step and all that it will be given, but not where the input lies."""
        parts = [self._salt]
        for source, format, units in chunk:
            parts.append(json.dumps([format, source.member]))
            parts += [f"{line} {stem} {len(text)} {text}" for line, stem, text in units]
        return digest("\n".join(parts)).hex()

    def holds_next(self, key: str) -> bool:
        """Is this the next chunk of an earlier run? From the first that is not, none is."""
        if self._resuming:
            entry = self._read_entry()
            self._resuming = entry is not None and entry[0] == key
            if self._resuming:
                self._end = self._journal.tell()
        return self._resuming

    def append(self, key: str, result: Result) -> None:
        header = [key, result.tally, len(result.jsonl), zlib.crc32(result.jsonl)]
        self._journal.seek(self._end)
        self._journal.truncate()
        self._journal.write(json.dumps(header).encode() + b"\n" + result.jsonl)
        self._journal.flush()
        self._end = self._journal.tell()

    def results(self) -> Iterator[Result]:
        self._journal.seek(0)
        while self._journal.tell() < self._end:
            if (entry := self._read_entry()) is None:
                raise LexfusionError(
                    "the checkpoint was damaged during the run", cure="run the command again"
                )
            yield entry[1]

    def _read_entry(self) -> tuple[str, Result] | None:
        """None at the end, and for an entry that a kill or a power cut left torn."""
        try:
            key, counts, size, checksum = json.loads(self._journal.readline())
            result = Result(self._journal.read(size), Tally(counts))
        except (ValueError, TypeError):
            return None
        return (key, result) if zlib.crc32(result.jsonl) == checksum else None


@contextmanager
def open_checkpoint(output: Path, fingerprint: str) -> Iterator[Checkpoint]:
    """The checkpoint of `output`. It outlives an error if it holds work, and never a success."""
    if output.is_dir():
        raise LexfusionError("is a folder", path=output, cure="name a file to write")
    if str(output) == "-" or (output.exists() and not output.is_file()):
        with tempfile.TemporaryFile() as spool:  # a pipe has no place beside it
            yield Checkpoint(spool, fingerprint)
        return
    target = output.resolve()
    folder = target.with_name(f".{target.name}.checkpoint")
    path = folder / "journal"
    lock = _lock(folder, output)
    finished = False
    try:
        path.touch()
        with naming_no_room(output), path.open("r+b") as journal:
            yield Checkpoint(journal, fingerprint)
        finished = True
    finally:
        lock.release()
        if finished or not (path.exists() and path.stat().st_size):
            shutil.rmtree(folder, ignore_errors=True)


def _lock(folder: Path, output: Path) -> FileLock:
    lock = FileLock(folder / "lock", timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise LexfusionError(
            "another run is writing it", path=output, cure="wait for it, or name another output"
        ) from None
    except OSError as error:
        raise LexfusionError(
            f"cannot be written ({error.strerror})", path=output, cure="choose another place"
        ) from None
    return lock
