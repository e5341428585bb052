"""BRAT standoff: a folder of `.txt` files, each with its `.ann`."""

from brat_io.brat.reader import iter_load, load
from brat_io.brat.writer import dump

__all__ = ["dump", "iter_load", "load"]
