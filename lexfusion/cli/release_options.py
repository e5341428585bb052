"""What `check` and `export` share."""

from pathlib import Path
from typing import Annotated

import typer

FAILED = 1
EXAMPLES = 3

CorpusFolder = Annotated[
    Path, typer.Argument(metavar="DIR", help="A folder of train, dev and test.jsonl.")
]
