"""`lexfusion show`"""

from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from lexfusion.cli import options


def show(
    file: Annotated[Path, typer.Argument(help="Annotations, in any format that convert reads.")],
    html: Annotated[Path | None, typer.Option(help="Write a page, and print nothing.")] = None,
    labelled: Annotated[
        bool, typer.Option("--labelled", help="Skip the paragraphs that have no label.")
    ] = False,
    limit: Annotated[int | None, typer.Option(min=1, help="Stop after so many.")] = None,
    encoding: options.Encoding = None,
) -> None:
    """Show paragraphs with their triples highlighted."""
    from rich.console import Console

    from brat_io.formats import read
    from corpus_tools.files.atomic import write_text
    from corpus_tools.progress import Tally, print_counts
    from corpus_tools.report.highlight import page_html, record_rich

    wanted = (r for r in read(file, encoding=encoding) if r.triples or r.ellipses or not labelled)
    records = islice(wanted, limit)
    tally = Tally({"paragraphs shown": 0})
    if html:
        listed = list(records)
        tally["paragraphs shown"] = len(listed)
        with write_text(html) as stream:
            stream.write(page_html(listed, file.name))
    else:
        console = Console()
        for record in records:
            console.print(record_rich(record))
            tally["paragraphs shown"] += 1
    print_counts("show", tally)


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=options.MODEL)(show)
