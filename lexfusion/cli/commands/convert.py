"""`lexfusion convert`: between JSONL and other tools' annotation formats."""

from pathlib import Path
from typing import Annotated

import typer

from corpus_tools.progress import Tally, print_counts, track
from lexfusion.cli.options import TEAM, Encoding

_WRITTEN = "jsonl, brat, label-studio, conll, camr, camr-tuples"


def convert(
    source: Annotated[
        Path, typer.Argument(metavar="INPUT", help="A file, a folder, an archive, or - for stdin.")
    ],
    to_format: Annotated[str, typer.Option("--to", metavar="FORMAT", help=f"{_WRITTEN}.")],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="The file, or BRAT folder, to write; - for stdout."),
    ],
    from_format: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="FORMAT",
            help="As --to, or sogou or text; camr reads PENMAN and UMR too. Recognised if omitted.",
        ),
    ] = None,
    mapped: Annotated[
        list[str] | None,
        typer.Option(
            "--map",
            metavar="THEIRS=OURS",
            help="Read their type as our Fusion, Separation, first, second, link or Doubtful.",
        ),
    ] = None,
    sentences: Annotated[
        Path | None, typer.Option(help="The sentence file of CAMRP tuples.")
    ] = None,
    skip_invalid: Annotated[
        bool, typer.Option("--skip-invalid", help="Leave invalid annotations out, and count them.")
    ] = False,
    encoding: Encoding = None,
) -> None:
    """Convert between JSONL, BRAT, Label Studio, CoNLL and CAMR."""
    from brat_io import formats
    from brat_io.drawing.names import parse_names

    tally = Tally({"records written": 0})
    records = formats.read(
        source,
        from_format,
        encoding=encoding,
        names=parse_names(mapped or ()),
        sentences=sentences,
        skip_invalid=skip_invalid,
        tally=tally,
    )
    tally["records written"] = formats.write(track(records, "convert"), output, to_format, tally)
    print_counts("convert", tally)


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=TEAM)(convert)
