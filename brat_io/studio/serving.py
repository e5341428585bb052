"""Runs the ML backend, and tells projects where it is."""

import ipaddress
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from brat_io.studio.backend import Login
from brat_io.studio.connection import Connection
from brat_io.studio.projects import Project
from corpus_tools.errors import LexfusionError, missing_extra
from corpus_tools.progress import log

try:
    import uvicorn
    from fastapi import FastAPI
except ModuleNotFoundError:
    raise missing_extra("studio", "the ML backend") from None


def listen(host: str, port: int, *, guarded: bool) -> tuple[socket.socket, str]:
    """The socket and its address. It is opened first, so a busy port shows before a model loads."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise LexfusionError(
            f"cannot listen on {host} port {port} ({str(error.strerror).partition(' (')[0]})",
            cure="choose another --host or --port",
        ) from None
    address, port = listener.getsockname()[:2]
    if not guarded and not ipaddress.ip_address(address).is_loopback:
        log.warning("anyone who can reach %s may use the model; give --user and a password", host)
    return listener, f"http://{f'[{host}]' if ':' in host else host}:{port}"


def serve(app: FastAPI, listener: socket.socket, when_up: Callable[[], None]) -> None:
    """Serve until stopped. `when_up` runs meanwhile, as the server calls back while it connects."""
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False))
    failures: list[LexfusionError] = []

    def announce() -> None:
        while not server.started:
            time.sleep(0.05)
        try:
            when_up()
        except LexfusionError as error:
            failures.append(error)
            server.should_exit = True

    threading.Thread(target=announce, daemon=True).start()
    server.run([listener])
    if failures:
        raise failures[0]


@contextmanager
def attached(
    connection: Connection, projects: Sequence[Project], url: str, model: str, login: Login | None
) -> Iterator[None]:
    """For a while, the projects prefill the backend's predictions in place of the pushed ones."""
    try:
        _attach(connection, projects, url, model, login)
        yield
    finally:
        try:
            with connection.explained():
                for project in projects:
                    _detach(connection, project, url)
        except LexfusionError as error:
            log.warning("remove the backend under Settings, Model: %s", error.problem)


def _detach(connection: Connection, project: Project, url: str) -> None:
    for backend in connection.api.ml.list(project=project.id):
        if backend.url == url:
            connection.api.ml.delete(backend.id)
    for webhook in connection.api.webhooks.list(project=str(project.id)):
        if webhook.url == f"{url}/webhook":  # the server adds it with the backend, and leaves it
            connection.api.webhooks.delete(webhook.id)
    if not connection.api.projects.get(project.id).model_version:
        connection.api.projects.update(project.id, model_version=project.model_version)


def _attach(
    connection: Connection, projects: Sequence[Project], url: str, model: str, login: Login | None
) -> None:
    settings: dict[str, Any] = {"url": url, "title": model, "auth_method": "NONE"}
    if login:
        user, password = login
        settings.update(auth_method="BASIC_AUTH", basic_auth_user=user, basic_auth_pass=password)
    try:
        with connection.explained():
            for project in projects:
                known = [b for b in connection.api.ml.list(project=project.id) if b.url == url]
                if known:
                    connection.api.ml.update(known[0].id, project=project.id, **settings)
                else:
                    connection.api.ml.create(project=project.id, **settings)
                connection.api.projects.update(project.id, model_version=model)
    except LexfusionError as error:
        raise LexfusionError(
            f"the server did not accept the backend ({error.problem})",
            cure="for one on this machine, start the server with --local-backend",
        ) from None
