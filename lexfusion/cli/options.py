"""Options that mean the same in every command."""

from pathlib import Path
from typing import Annotated

import typer

# The groups in which `--help` lists the commands.
BUILD = "Build a corpus"
MODEL = "Train and annotate"
MEASURE = "Measure and release"
TEAM = "Work with annotators"
PANELS = (BUILD, MODEL, TEAM, MEASURE)

Inputs = Annotated[
    list[Path],
    typer.Argument(
        metavar="INPUT...",
        help="SogouCA, text (a paragraph a line) or JSONL: files, archives, folders, - for stdin.",
    ),
]
CorpusFolder = Annotated[
    Path, typer.Argument(metavar="DIR", help="A folder of train, dev and test.jsonl.")
]
Output = Annotated[Path, typer.Option("--output", "-o", help="The file to write; - for stdout.")]
OutputFolder = Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")]
Encoding = Annotated[
    str | None, typer.Option(help="The input's encoding, where its first lines do not show it.")
]
RandomSeed = Annotated[int, typer.Option("--seed", help="The same seed gives the same output.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Workers = Annotated[int, typer.Option(min=1, help="Processes to share the work between.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
]
Reserved = Annotated[
    Path | None,
    typer.Option(
        envvar="LEXFUSION_RESERVED", help="Documents set aside for testing by `lexfusion reserve`."
    ),
]
Seeds = Annotated[
    list[Path] | None,
    typer.Option(
        help="A seed table, or `shipped` (the default). Of several, the later verdict counts."
    ),
]
