"""`lexfusion restore`: the text of a standoff release, from the user's own files."""

from pathlib import Path
from typing import Annotated

import typer

from corpus_tools.progress import Tally, print_counts
from lexfusion.cli.options import MEASURE, Encoding


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=MEASURE)(restore)


def restore(
    labels: Annotated[
        Path,
        typer.Argument(metavar="RELEASE", help="A standoff release, or one of its JSONL files."),
    ],
    inputs: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT...",
            help="Your copy of the text: SogouCA, CAMR, or all that `convert` reads.",
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The corpus folder to write; a file for a file.")
    ],
    skip_missing: Annotated[
        bool, typer.Option("--skip-missing", help="Leave out, and count, what your copy lacks.")
    ] = False,
    encoding: Encoding = None,
) -> None:
    """Put the text back into a standoff release, checked by hash."""
    from lexfusion.workflows.release import read_sources, restore_release

    tally = Tally({"paragraphs restored": 0})
    restore_release(labels, read_sources(inputs, encoding), output, tally, skip_missing)
    print_counts("restore", tally)
