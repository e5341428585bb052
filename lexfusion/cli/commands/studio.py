"""`lexfusion studio`: the group, and the commands for the server, the team and the backend."""

from contextlib import ExitStack
from typing import Annotated

import typer

from corpus_tools.errors import LexfusionError
from corpus_tools.files.manifest import json_text
from corpus_tools.progress import Tally, log, print_counts
from lexfusion.cli import studio_loop
from lexfusion.cli.model_options import Device, EncoderName, ModelName
from lexfusion.cli.options import TEAM, AsJson
from lexfusion.cli.studio_options import DEFAULT_HOME, DEFAULT_PROJECT, HomeFolder, ProjectName


def start(
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, show_default="8080, or the last one")
    ] = None,
    local_backend: Annotated[
        bool,
        typer.Option(
            "--local-backend",
            help="Let the server call this machine's ports, as `studio serve` needs.",
        ),
    ] = False,
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The address of your HTTPS proxy to it.")
    ] = None,
    home: HomeFolder = DEFAULT_HOME,
) -> None:
    """Install Label Studio if need be, and start it in the background, on loopback."""
    from brat_io.studio.home import Home
    from brat_io.studio.server import start_server

    ours = Home(home)
    url = start_server(ours, port, local_backend=local_backend, public_url=public_url)
    print(f"Log in at {public_url or url} as {ours.credentials()['email']}")
    print(f"The password is in {ours.credentials_file}")


def stop(home: HomeFolder = DEFAULT_HOME) -> None:
    """Stop the server that `studio start` started. All work is kept."""
    from brat_io.studio.home import Home
    from brat_io.studio.server import stop_server

    log.info("stopped" if stop_server(Home(home)) else "no server was running")


def team(
    emails: Annotated[list[str], typer.Argument(metavar="EMAIL...")],
    project: ProjectName = DEFAULT_PROJECT,
    home: HomeFolder = DEFAULT_HOME,
) -> None:
    """Give each annotator an account and a project. Pushes are then dealt among them."""
    from brat_io.studio.connection import connect
    from brat_io.studio.home import Home
    from brat_io.studio.projects import project_link
    from brat_io.studio.team import set_up_team

    ours, tally = Home(home), Tally()
    connection = connect(ours)
    for email, own in set_up_team(connection, ours, project, emails, tally).items():
        print(f"{email}\t{project_link(connection, own)}")
    if tally["accounts created"]:
        log.info("their passwords are in %s", ours.accounts_file)
    print_counts("studio team", tally)


def progress(
    project: ProjectName = DEFAULT_PROJECT, as_json: AsJson = False, home: HomeFolder = DEFAULT_HOME
) -> None:
    """Count each annotator's done, skipped, begun and waiting tasks."""
    from brat_io.studio.connection import connect
    from brat_io.studio.home import Home
    from brat_io.studio.team import count_progress
    from corpus_tools.agreement.tables import plain_table
    from corpus_tools.report.tables import print_tables

    rows = count_progress(connect(Home(home)), project)
    if as_json:
        print(json_text(rows), end="")
    else:
        print_tables([plain_table("Tasks", list(rows[0]), (list(row.values()) for row in rows))])


def serve(
    model: ModelName = None,
    host: str = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 9090,
    project: Annotated[
        str | None, typer.Option(metavar="NAME", help="Connect these projects to the backend.")
    ] = None,
    user: Annotated[str | None, typer.Option(help="Ask for basic auth, with this name.")] = None,
    password: Annotated[
        str | None,
        typer.Option(envvar="LEXFUSION_BACKEND_PASSWORD", help="Safer in the environment."),
    ] = None,
    max_request_mb: Annotated[float, typer.Option(min=0.001, max=1000)] = 16,
    encoder: EncoderName = None,
    device: Device = "auto",
    home: HomeFolder = DEFAULT_HOME,
) -> None:
    """Serve a model's predictions to Label Studio, as an ML backend."""
    from brat_io.studio import serving
    from brat_io.studio.backend import build_backend
    from brat_io.studio.connection import connect
    from brat_io.studio.home import Home
    from brat_io.studio.projects import annotators_projects
    from models.loading import load_annotator

    if bool(user) != bool(password):
        raise LexfusionError(
            "basic auth needs a user and a password",
            cure="give --user, and set LEXFUSION_BACKEND_PASSWORD",
        )
    login = (user, password) if user and password else None
    connection = connect(Home(home)) if project else None
    targets = annotators_projects(connection, project) if connection and project else []
    listener, url = serving.listen(host, port, guarded=bool(login))
    with listener, ExitStack() as cleanup:
        annotator = load_annotator(model, encoder=encoder, device=device)
        limit = round(max_request_mb * 1e6)
        app = build_backend(
            annotator.annotate, annotator.name, login=login, max_request_bytes=limit
        )

        def announce() -> None:
            if connection:
                live = serving.attached(connection, targets, url, annotator.name, login)
                cleanup.enter_context(live)
            print(f"Serving {annotator.name} at {url}", flush=True)

        serving.serve(app, listener, announce)


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Run Label Studio, push paragraphs to it, and pull the work back.")
    for command in (start, stop, team, studio_loop.push, progress, studio_loop.pull, serve):
        group.command()(command)
    group.command("round")(studio_loop.run_round)
    app.add_typer(group, name="studio", rich_help_panel=TEAM)
