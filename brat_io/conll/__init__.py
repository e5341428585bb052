"""CoNLL: a character a line, with a BIO column and a link column."""

from brat_io.conll.reader import iter_load, load
from brat_io.conll.writer import dump

__all__ = ["dump", "iter_load", "load"]
