"""`lexfusion data`: the default data, which needs no account."""

import typer

from corpus_tools.progress import Tally, print_counts
from lexfusion.cli.options import BUILD, Output


def sources() -> None:
    """Say where each default file comes from, who made it and on what terms."""
    from corpus_tools.downloads import SOURCES
    from corpus_tools.files.atomic import write_text
    from corpus_tools.files.places import cache_folder

    with write_text("-") as out:
        for name, source in SOURCES.items():
            out.write(f"{name}: {source.notice()}\n")
            out.write(f"  Archive: {source.archive.filename}, sha256 {source.archive.sha256}\n\n")
        out.write(f"Archives are kept in {cache_folder('downloads')}. Offline, put them there.\n")


def news(output: Output) -> None:
    """Write People's Daily, January 1998, as JSONL."""
    from corpus_tools.downloads import iter_peoples_daily
    from corpus_tools.records import dump

    records = list(iter_peoples_daily())
    dump(records, output)
    documents = len({record.doc for record in records})
    print_counts("data news", Tally(paragraphs=len(records), documents=documents))


def glosses(output: Output) -> None:
    """Write the default word and character glosses as JSONL."""
    from pseudo_data.lexicon import dump_glosses
    from pseudo_data.lexicon.default import iter_default_glosses

    tally = Tally(glosses=0)
    dump_glosses(iter_default_glosses(tally), output)
    print_counts("data glosses", tally)


def gold(output: Output) -> None:
    """Write the default test split: model-labelled paragraphs of People's Daily."""
    from corpus_tools.downloads import iter_peoples_daily
    from corpus_tools.files.places import shipped
    from corpus_tools.records import dump
    from corpus_tools.standoff import restore

    records = restore(shipped("peoples-daily-test.jsonl"), iter_peoples_daily())
    dump(records, output)
    cases = sum(len(record.cases) for record in records)
    print_counts("data gold", Tally(paragraphs=len(records), cases=cases))


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Get the default news, glosses and test split.")
    for command in (sources, news, glosses, gold):
        group.command()(command)
    app.add_typer(group, name="data", rich_help_panel=BUILD)
