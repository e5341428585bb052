"""Paragraphs from SogouCA, plain text and JSONL, streamed out of files, folders and archives."""

from corpus_tools.readers.chunks import read_records
from corpus_tools.readers.formats import READERS

__all__ = ["READERS", "read_records"]
