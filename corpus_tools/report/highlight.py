"""Records as highlighted text, with an arc from each fusion character to its word.

An arc is the top border of the stretch of text that it spans, so it wraps with the text at any
width, and needs no script.
"""

from collections.abc import Iterable

from corpus_tools.records import Record
from corpus_tools.report.arcs import lay_out
from corpus_tools.report.pages import render
from corpus_tools.report.terminal import record_rich

__all__ = ["page_html", "record_html", "record_rich"]


def record_html(record: Record) -> str:
    """A fragment that carries its own styles: for a notebook, or for a page of your own."""
    return render("fragment.html", record=record, layout=lay_out(record))


def page_html(records: Iterable[Record], title: str) -> str:
    """A whole page."""
    laid_out = ((record, lay_out(record)) for record in records)
    return render("records.html", title=title, records=laid_out)
