"""Options shared by the commands that work with annotators."""

from pathlib import Path
from typing import Annotated

import typer

from brat_io.studio.choosing import Strategy
from brat_io.studio.dealing import Overlap

DEFAULT_HOME = Path(".studio")
DEFAULT_PROJECT = "lexfusion"

HomeFolder = Annotated[
    Path,
    typer.Option(
        "--home", envvar="LEXFUSION_STUDIO", help="Holds our own server's database and secrets."
    ),
]
ProjectName = Annotated[
    str, typer.Option("--project", metavar="NAME", help="A project, or a team's projects.")
]
WorkInputs = Annotated[
    list[Path],
    typer.Argument(
        metavar="WORK...",
        help="Pulls, Label Studio exports, or a BRAT folder or JSONL file for each annotator.",
    ),
]
Choose = Annotated[Strategy | None, typer.Option("--choose", help="What to put first.")]
OverlapShare = Annotated[
    float | None,
    typer.Option(
        "--overlap", min=0, max=1, help="The share that several of a team read.", show_default="0.2"
    ),
]
Readers = Annotated[
    int | None, typer.Option(min=2, help="How many read each of that share.", show_default="2")
]
KnownSeeds = Annotated[
    Path | None,
    typer.Option("--seeds", help="The triples that are known; the shipped seeds by default."),
]
Unanimous = Annotated[
    bool, typer.Option("--unanimous", help="Gold needs every reader, not a majority.")
]
CheckPositives = Annotated[
    bool, typer.Option("--check-positives", help="Send every case for a second check.")
]


def planned_overlap(share: float | None, readers: int | None) -> Overlap | None:
    if share is None and readers is None:
        return None
    return Overlap(Overlap.share if share is None else share, readers or Overlap.readers)
