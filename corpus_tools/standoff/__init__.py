"""Labels without their text, for corpora whose text may not be passed on.

A line is the record's JSON with `sha256`, the hash of the UTF-8 text, in place of `text`.
"""

from corpus_tools.standoff.restoring import restore, restore_files
from corpus_tools.standoff.stripping import dump_lines, restorable, strip, text_hash

__all__ = [
    "dump_lines",
    "restorable",
    "restore",
    "restore_files",
    "strip",
    "text_hash",
]
