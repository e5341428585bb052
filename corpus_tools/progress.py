"""Progress, warnings and closing counts, all on stderr."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

T = TypeVar("T")

# What a run did and dropped, by reason. Keys read well after a number: "empty documents dropped".
Tally = Counter[str]

log = logging.getLogger("lexfusion")
stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield `items`, with a bar where a person is watching."""
    if not stderr.is_terminal:
        yield from items
        return
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=stderr, transient=True, redirect_stdout=False) as progress:
        yield from progress.track(items, total=total, description=description)


def print_counts(command: str, tally: Tally) -> None:
    counts = ", ".join(f"{count:,} {what}" for what, count in tally.items())
    stderr.print(f"{command}: {counts or 'nothing to do'}")
