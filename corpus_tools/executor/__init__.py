"""Runs a step over a corpus: in this process, on local workers or on Dask, and resumably."""

from corpus_tools.executor.run import run_step
from corpus_tools.executor.step import Step

__all__ = ["Step", "run_step"]
