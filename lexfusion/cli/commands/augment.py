"""`lexfusion augment`"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from lexfusion.cli import options


def augment(
    source: Annotated[
        Path, typer.Argument(metavar="INPUT", help="A training split (JSONL); - for stdin.")
    ],
    output: options.Output,
    copies: Annotated[int, typer.Option(min=1, max=100, help="Tries for each paragraph.")] = 1,
    seeds: options.Seeds = None,
    seed: options.RandomSeed = 0,
    encoding: options.Encoding = None,
) -> None:
    """Write each paragraph, then copies with another seed's words in a case's places."""
    from corpus_tools.progress import Tally, print_counts, track
    from corpus_tools.records import Record, dump, iter_load
    from pseudo_data.labelling.augment import Augmenter
    from pseudo_data.seeds import load_seed_tables

    augmenter = Augmenter(load_seed_tables(seeds), seed)
    tally = Tally({"paragraphs read": 0, "copies added": 0})

    def with_copies() -> Iterator[Record]:
        for record in track(iter_load(source, encoding), "paragraphs"):
            made = list(augmenter.copies(record, copies))
            tally.update({"paragraphs read": 1, "copies added": len(made)})
            yield from (record, *made)

    dump(with_copies(), output)
    print_counts("augment", tally)


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=options.BUILD)(augment)
