"""`lexfusion studio push`, `pull` and `round`."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from brat_io.studio.choosing import Choice, Strategy
from corpus_tools.agreement import Policy, Rule
from corpus_tools.errors import LexfusionError
from corpus_tools.progress import Tally, log, print_counts
from corpus_tools.records import Record, dump
from corpus_tools.records.fields import RESERVED
from corpus_tools.reserve import Reservation
from lexfusion.cli.model_options import Device, EncoderName, Epochs
from lexfusion.cli.options import AsJson, Encoding, Inputs, Output, RandomSeed, Reserved
from lexfusion.cli.studio_options import (
    DEFAULT_HOME,
    DEFAULT_PROJECT,
    CheckPositives,
    Choose,
    HomeFolder,
    KnownSeeds,
    OverlapShare,
    ProjectName,
    Readers,
    Unanimous,
    planned_overlap,
)

_COUNT_HELP = "How many to have waiting; those chosen the same way before count."


def push(
    inputs: Inputs,
    project: ProjectName = DEFAULT_PROJECT,
    count: Annotated[
        int | None, typer.Option("--count", "-n", min=1, help=_COUNT_HELP, show_default="all")
    ] = None,
    choose: Choose = None,
    blind: Annotated[bool, typer.Option("--blind", help="Send no predictions.")] = False,
    overlap: OverlapShare = None,
    readers: Readers = None,
    seeds: KnownSeeds = None,
    reserved: Reserved = None,
    only_reserved: Annotated[
        bool, typer.Option("--only-reserved", help="Push the test documents, not all the others.")
    ] = False,
    seed: RandomSeed = 0,
    encoding: Encoding = None,
    home: HomeFolder = DEFAULT_HOME,
) -> None:
    """Send paragraphs and the model's guesses. Pushing again makes no duplicate."""
    from brat_io.studio import push as pushing
    from brat_io.studio.connection import connect
    from brat_io.studio.home import Home
    from brat_io.studio.projects import project_link
    from corpus_tools.readers import read_records
    from pseudo_data.seeds import load_seeds

    if only_reserved and reserved is None:
        raise LexfusionError("--only-reserved has no reservation", cure="name it with --reserved")
    if count and not choose:
        choose = Strategy.RANDOM if blind else Strategy.YIELD
    if only_reserved and not (blind and choose in (None, Strategy.RANDOM)):
        log.warning("a test set that a model chose or prefilled flatters it; prefer --blind alone")
    known = {s.words for s in load_seeds(seeds)} if choose is Strategy.NOVELTY else set()
    choice = Choice(choose, count, seed, known)
    order = pushing.Order(project, choice, blind, planned_overlap(overlap, readers))
    reservation, tally = Reservation.load(reserved), Tally({"tasks sent": 0})
    records = read_records(inputs, encoding=encoding, tally=Tally())
    records = _held(records, reservation) if only_reserved else reservation.without(records, tally)
    connection = connect(Home(home))
    for target in pushing.push(connection, records, order, tally):
        print(f"{target.title}\t{project_link(connection, target)}")
    print_counts("studio push", tally)


def pull(
    output: Output = Path("-"),
    project: ProjectName = DEFAULT_PROJECT,
    home: HomeFolder = DEFAULT_HOME,
) -> None:
    """Write every submitted annotation as a record, with its annotator and time."""
    from brat_io.studio import pull as pulling
    from brat_io.studio.connection import connect
    from brat_io.studio.home import Home
    from brat_io.studio.projects import require_family

    connection = connect(Home(home))
    family = connection.retrying(lambda: require_family(connection, project))
    pulled = pulling.pull(connection, family)
    for fault in pulled.faults:
        log.warning("%s", fault)
    dump(pulled.records, output)
    print_counts("studio pull", pulled.tally)


def run_round(
    inputs: Inputs,
    project: ProjectName = DEFAULT_PROJECT,
    count: Annotated[int, typer.Option("--count", "-n", min=1, help=_COUNT_HELP)] = 500,
    choose: Choose = Strategy.YIELD,
    consider: Annotated[
        int | None,
        typer.Option(min=1, help="Unseen paragraphs to choose from.", show_default="20 x count"),
    ] = None,
    overlap: OverlapShare = None,
    readers: Readers = None,
    unanimous: Unanimous = False,
    check_positives: CheckPositives = False,
    model: Annotated[
        Path | None, typer.Option(help="The model to begin with, or `shipped` (the default).")
    ] = None,
    corpus: Annotated[
        Path | None, typer.Option(help="Also train on this folder's train, and compare on its dev.")
    ] = None,
    seeds: KnownSeeds = None,
    epochs: Epochs = None,
    reserved: Reserved = None,
    encoder: EncoderName = None,
    device: Device = "auto",
    seed: RandomSeed = 0,
    encoding: Encoding = None,
    as_json: AsJson = False,
    home: HomeFolder = DEFAULT_HOME,
) -> None:
    """Pull, adjudicate, grow the seeds, retrain, and push from INPUT with the better model."""
    from brat_io.studio.connection import connect
    from brat_io.studio.home import Home
    from brat_io.studio.push import Order
    from corpus_tools.readers import read_records
    from lexfusion.workflows.round import Round

    connection = connect(Home(home))
    Home(home).create()
    outcome = Round(
        connection,
        folder=home / "rounds" / re.sub(r"[^\w-]", "_", project),
        order=Order(
            project, Choice(choose, count, seed), overlap=planned_overlap(overlap, readers)
        ),
        policy=Policy(Rule.UNANIMOUS if unanimous else Rule.MAJORITY, check_positives),
        reservation=Reservation.load(reserved),
        consider=consider or 20 * count,
        seeds=seeds,
        model=model,
        corpus=corpus,
        epochs=epochs,
        device=device,
        encoder=encoder,
    ).run(read_records(inputs, encoding=encoding))
    print(json.dumps(outcome, indent=2) if as_json else "\n".join(_outcome_lines(outcome)))


def _held(records: Iterable[Record], reservation: Reservation) -> Iterator[Record]:
    return (replace(r, extra=r.extra | {RESERVED: True}) for r in records if reservation.holds(r))


def _outcome_lines(outcome: dict[str, Any]) -> Iterator[str]:
    if comparison := outcome["comparison"]:
        yield f"Triple F on {comparison['dev_cases']:,} dev cases:"
        for which in ("last", "new"):
            scores = ", ".join(f"{name} {f1:.3f}" for name, f1 in comparison[which]["f1"].items())
            yield f"  {which:4} {comparison[which]['model']}: {scores}"
    yield f"Pushed with {outcome['model']} ({outcome['folder']})"
