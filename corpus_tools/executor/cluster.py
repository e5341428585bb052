"""Chunks run on a Dask cluster, which gives a lost worker's chunks to the others."""

import pickle
import threading
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any

from corpus_tools.errors import LexfusionError, missing_extra
from corpus_tools.executor.local import CHUNKS_A_WORKER
from corpus_tools.executor.step import Pool, Result, Runner, Step
from corpus_tools.progress import log
from corpus_tools.readers.chunks import Chunk

CONNECT_SECONDS = 10

# A Dask worker has several threads, and a step need not be safe for them.
_ONE_AT_A_TIME = threading.Lock()


class Cluster:
    def __init__(self, client: Any, step: Step, address: str) -> None:
        self._client, self._address = client, address
        self._step = pickle.dumps(step)
        self._run = uuid.uuid4().hex

    def capacity(self) -> int:
        """Asked anew for each chunk, because workers come and go."""
        with self._naming_failures():
            return CHUNKS_A_WORKER * max(len(self._client.nthreads()), 1)

    def submit(self, chunk: Chunk) -> Callable[[], Result]:
        # As bytes, so that Dask neither searches the chunk for tasks nor unpacks it on the way.
        arguments = self._run, self._step, pickle.dumps(chunk)
        with self._naming_failures():
            return partial(self._wait, self._client.submit(_run_chunk, *arguments, pure=False))

    def _wait(self, future: Any) -> Result:
        with self._naming_failures():
            outcome: Result | LexfusionError = future.result()
        if isinstance(outcome, LexfusionError):
            raise outcome
        return outcome

    @contextmanager
    def _naming_failures(self) -> Iterator[None]:
        from distributed import KilledWorker

        try:
            yield
        except KilledWorker:
            raise LexfusionError(
                "one chunk killed several Dask workers, perhaps for want of memory",
                path=self._address,
                cure="give them more memory, and run the command again to resume",
            ) from None
        except ImportError as error:
            raise LexfusionError(
                f"a Dask worker cannot load the step ({error})",
                path=self._address,
                cure="install this release of lexfusion on every worker",
            ) from None
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, CancelledError | OSError):
                raise
            raise LexfusionError(
                "the Dask scheduler was lost",
                path=self._address,
                cure="start it, and run the command again to resume",
            ) from None


@contextmanager
def dask_pool(step: Step, address: str) -> Iterator[Pool]:
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("dask", "--scheduler") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise LexfusionError(
            "no Dask scheduler answers there",
            path=address,
            cure="start one with `dask scheduler`, and give its address as tcp://HOST:PORT",
        ) from None
    with client:
        if not client.nthreads():
            log.warning(f"{address} has no workers yet; waiting for `dask worker {address}`")
        yield Cluster(client, step, address)


@lru_cache(maxsize=2)
def _runner(run: str, step: bytes) -> Runner:
    """Keeps a started step from chunk to chunk of one run."""
    return Runner(pickle.loads(step))


def _run_chunk(run: str, step: bytes, chunk: bytes) -> Result | LexfusionError:
    with _ONE_AT_A_TIME:
        try:
            return _runner(run, step).run(pickle.loads(chunk))
        except LexfusionError as error:
            return error
        except OSError as error:
            problem = f"{error.strerror or error} on a Dask worker"
            return LexfusionError(problem, path=error.filename, cure="check the path there")
