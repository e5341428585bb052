"""`lexfusion lexicon`: glosses from a dictionary dump or an online lexicon."""

from pathlib import Path
from typing import Annotated

import typer

from corpus_tools.progress import Tally, print_counts, track
from lexfusion.cli.options import BUILD, Encoding, Output


def import_dump(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            help="A moedict dump, chinese-xinhua's JSON, or a CSV or TSV of word and gloss.",
        ),
    ],
    output: Output,
    encoding: Encoding = None,
) -> None:
    """Turn a dictionary dump into glosses: a sense a line, in simplified script."""
    from pseudo_data.lexicon import dump_glosses, iter_glosses

    tally = Tally(glosses=0)
    dump_glosses(track(iter_glosses(file, encoding, tally=tally), "glosses"), output)
    print_counts("lexicon import", tally)


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Get glosses from a dictionary dump or an online lexicon.")
    group.command("import")(import_dump)
    app.add_typer(group, name="lexicon", rich_help_panel=BUILD)
