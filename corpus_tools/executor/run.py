"""The driver: cuts the input, keeps a few chunks in flight, and writes the results in order."""

import re
from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from corpus_tools.errors import LexfusionError
from corpus_tools.executor.checkpoint import Checkpoint, open_checkpoint
from corpus_tools.executor.cluster import dask_pool
from corpus_tools.executor.local import local_pool
from corpus_tools.executor.step import DEFAULT_CHUNK_CHARS, Pool, Result, Step
from corpus_tools.files.atomic import write_bytes
from corpus_tools.files.text import StrPath
from corpus_tools.progress import Tally, log, track
from corpus_tools.readers.base import Reading
from corpus_tools.readers.chunks import PARAGRAPHS_READ, Chunk, cut_chunks
from corpus_tools.readers.folders import list_files
from corpus_tools.records import Record, dumps, loads

PARAGRAPHS_WRITTEN = "paragraphs written"

Select = Callable[[Record], Record | None]

_ID = re.compile(rb'\n\{"id": ("[^"\\]*(?:\\.[^"\\]*)*")')


def run_step(
    step: Step,
    inputs: Sequence[StrPath],
    output: StrPath,
    *,
    workers: int = 1,
    scheduler: str | None = None,
    encoding: str | None = None,
    select: Select | None = None,
) -> Tally:
    """Run `step` over every paragraph of `inputs`, and write what it yields to `output`.

    The bytes are the same for any `workers` and for a Dask `scheduler`, and a stopped run resumes.
    `select` sees each record once, in order and in this process, after the last chunk is done; it
    returns the record to write, or None. The step's own counts are taken before `select`.
    """
    if workers < 1:
        raise LexfusionError(f"{workers} workers cannot do the work", cure="ask for 1 or more")
    files = list_files(inputs, Path(output))
    reading = Reading(max(getattr(step, "chunk_chars", DEFAULT_CHUNK_CHARS), 1))
    with open_checkpoint(Path(output), step.fingerprint) as checkpoint:
        chunks = track(cut_chunks(files, reading, encoding), "chunks")
        with dask_pool(step, scheduler) if scheduler else local_pool(step, workers) as pool:
            for key, result in _run_in_order(_unfinished(chunks, checkpoint), pool):
                checkpoint.append(key, result)
        tally = Tally({PARAGRAPHS_READ: 0, **reading.tally})
        _write(track(checkpoint.results(), "writing"), output, select, tally)
    return tally


def _unfinished(chunks: Iterable[Chunk], checkpoint: Checkpoint) -> Iterator[tuple[str, Chunk]]:
    resumed = 0
    for chunk in chunks:
        key = checkpoint.key(chunk)
        if checkpoint.holds_next(key):
            resumed += 1
            continue
        if resumed:
            log.info(f"resuming after {resumed:,} finished chunks")
            resumed = 0
        yield key, chunk


def _run_in_order(chunks: Iterator[tuple[str, Chunk]], pool: Pool) -> Iterator[tuple[str, Result]]:
    in_flight: deque[tuple[str, Callable[[], Result]]] = deque()

    def finish(leaving: int) -> Iterator[tuple[str, Result]]:
        while len(in_flight) > leaving:
            key, wait = in_flight.popleft()
            yield key, wait()

    while True:
        try:
            key, chunk = next(chunks)
        except StopIteration:
            break
        except LexfusionError:
            # Keep the work before the fault, and report the first fault for any number of workers.
            yield from finish(leaving=0)
            raise
        in_flight.append((key, pool.submit(chunk)))
        yield from finish(leaving=pool.capacity() - 1)
    yield from finish(leaving=0)


def _write(results: Iterable[Result], output: StrPath, select: Select | None, tally: Tally) -> None:
    id_hashes = array("q")
    with write_bytes(output) as stream:
        for jsonl, counts in results:
            tally.update(counts)
            kept = jsonl if select is None else _selected(jsonl, select)
            id_hashes.extend(map(hash, _ID.findall(b"\n" + kept)))
            stream.write(kept)
    tally[PARAGRAPHS_WRITTEN] = len(id_hashes)
    _warn_of_shared_ids(id_hashes)


def _selected(jsonl: bytes, select: Select) -> bytes:
    chosen = (select(loads(line.decode())) for line in jsonl.splitlines())
    return "".join(f"{dumps(record)}\n" for record in chosen if record is not None).encode()


def _warn_of_shared_ids(id_hashes: "array[int]") -> None:
    """The ids that the readers make are unique, but those of JSONL are the user's own."""
    import numpy as np

    hashes = np.frombuffer(id_hashes, np.int64)
    hashes.sort()
    if shared := np.count_nonzero(hashes[1:] == hashes[:-1]):
        log.warning(f"{shared:,} records repeat an earlier id; give each input record its own")
