"""Chunks run in this process, or in worker processes on this machine.

Workers are spawned, so a script that asks for them needs an `if __name__ == "__main__":` guard.
"""

import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from corpus_tools.errors import LexfusionError
from corpus_tools.executor.step import Pool, Result, Runner, Step
from corpus_tools.readers.chunks import Chunk

# One chunk at work and two waiting, so that a slow chunk does not leave the other workers idle.
CHUNKS_A_WORKER = 3

# Forking a process that has threads, as torch and the progress bar do, can deadlock.
_SPAWN = multiprocessing.get_context("spawn")


class InProcess:
    def __init__(self, step: Step) -> None:
        self._runner = Runner(step)

    def capacity(self) -> int:
        return 1

    def submit(self, chunk: Chunk) -> Callable[[], Result]:
        return partial(self._runner.run, chunk)


class Processes:
    """A thread here for each worker process, talking to it over a pipe of its own.

    ProcessPoolExecutor shares one pipe, and hangs if a worker is killed while writing to it.
    """

    def __init__(self, step: Step, workers: int) -> None:
        self._step, self._workers = step, workers
        self._threads = ThreadPoolExecutor(workers)
        self._own = threading.local()
        self._started: list[tuple[BaseProcess, Connection]] = []
        self._lock = threading.Lock()
        self._closed = False

    def capacity(self) -> int:
        return CHUNKS_A_WORKER * self._workers

    def submit(self, chunk: Chunk) -> Callable[[], Result]:
        return self._threads.submit(self._exchange, chunk).result

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for process, _ in self._started:
            process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process, pipe in self._started:
            process.join()
            pipe.close()

    def _exchange(self, chunk: Chunk) -> Result:
        is_new = not hasattr(self._own, "pipe")
        if is_new:
            self._own.pipe = self._start_worker()
        try:
            if is_new:
                self._own.pipe.send(self._step)
            self._own.pipe.send(chunk)
            reply: Result | Exception = self._own.pipe.recv()
        except (EOFError, OSError):
            raise LexfusionError(
                "a worker process was killed, perhaps for want of memory",
                cure="run the command again to resume, with fewer --workers if it recurs",
            ) from None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def _start_worker(self) -> Connection:
        with self._lock:
            if self._closed:
                raise CancelledError
            ours, theirs = _SPAWN.Pipe()
            threads = max(_usable_cores() // self._workers, 1)
            process = _SPAWN.Process(target=_serve, args=(theirs, threads), daemon=True)
            with theirs:
                process.start()
            self._started.append((process, ours))
        return ours


@contextmanager
def local_pool(step: Step, workers: int) -> Iterator[Pool]:
    if workers == 1:
        yield InProcess(step)
        return
    pool = Processes(step, workers)
    try:
        yield pool
    finally:
        pool.close()


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _serve(pipe: Connection, threads: int) -> None:
    """A worker's life. The step comes by the pipe, so that torch loads after the limit is set."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the driver answers Ctrl-C
    os.environ.setdefault("OMP_NUM_THREADS", str(threads))
    threading.Thread(target=_exit_with_driver, daemon=True).start()
    with suppress(EOFError, OSError):  # the driver has gone
        runner = Runner(pipe.recv())
        while True:
            pipe.send(_outcome(runner, pipe.recv()))


def _outcome(runner: Runner, chunk: Chunk) -> Result | Exception:
    try:
        return runner.run(chunk)
    except (LexfusionError, OSError) as error:
        return error
    except Exception:
        # As text, because not every exception can be pickled, and none keeps its traceback.
        return RuntimeError(f"a worker failed:\n{traceback.format_exc()}")


def _exit_with_driver() -> None:
    if driver := multiprocessing.parent_process():
        driver.join()
        os._exit(1)
