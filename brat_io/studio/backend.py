"""Label Studio's ML backend protocol. No request is logged: `/setup` carries the owner's token."""

import secrets
import threading
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from brat_io.label_studio import record_to_prediction
from brat_io.studio.projects import Json
from corpus_tools.errors import LexfusionError, missing_extra
from corpus_tools.limits import MAX_TASK_CHARS
from corpus_tools.records import Record
from corpus_tools.records.store import parse_json

try:
    from fastapi import Depends, FastAPI, HTTPException, Request
    from fastapi.concurrency import run_in_threadpool
    from fastapi.security import HTTPBasic, HTTPBasicCredentials
except ModuleNotFoundError:
    raise missing_extra("studio", "the ML backend") from None

Annotate = Callable[[Sequence[Record]], list[Record]]
Login = tuple[str, str]

MAX_REQUEST_BYTES = 16_000_000


def build_backend(
    annotate: Annotate,
    model_version: str,
    *,
    login: Login | None = None,
    max_request_bytes: int = MAX_REQUEST_BYTES,
) -> FastAPI:
    guards = [Depends(_require(login))] if login else []
    app = FastAPI(openapi_url=None, dependencies=guards)
    one_at_a_time = threading.Lock()

    def predictions(body: bytes) -> list[Json]:
        records = _records(body)
        with one_at_a_time:
            annotated = iter(annotate([record for record in records if record]))
        # One version everywhere, or the server would store the prediction anew on every fetch.
        return [
            (record_to_prediction(next(annotated)) if record else {"score": 0.0, "result": []})
            | {"model_version": model_version}
            for record in records
        ]

    @app.get("/")
    @app.get("/health")
    async def health() -> Json:
        return {"status": "UP", "model_version": model_version}

    @app.post("/setup")
    @app.post("/webhook")
    async def setup(request: Request) -> Json:
        await _body(request, max_request_bytes)
        return {"model_version": model_version}

    @app.post("/predict")
    async def predict(request: Request) -> Json:
        body = await _body(request, max_request_bytes)
        try:
            # In a thread, so that /health answers meanwhile: the server gives it one second.
            return {"results": await run_in_threadpool(predictions, body)}
        except LexfusionError as error:
            raise HTTPException(422, str(error)) from None

    return app


def _require(login: Login) -> Callable[..., Any]:
    async def check(given: Annotated[HTTPBasicCredentials, Depends(HTTPBasic())]) -> None:
        offered = f"{given.username}:{given.password}".encode()
        if not secrets.compare_digest(offered, ":".join(login).encode()):
            raise HTTPException(401, "wrong user or password", {"WWW-Authenticate": "Basic"})

    return check


async def _body(request: Request, limit: int) -> bytes:
    """Counted as it arrives, since a chunked request states no length."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise HTTPException(413, f"the request is over {limit:,} bytes; send fewer tasks")
    return bytes(body)


def _records(body: bytes) -> list[Record | None]:
    """A record for each task, or None for one that was pushed blind and must stay so."""
    try:
        request = parse_json(body.decode())
    except UnicodeDecodeError:
        raise LexfusionError("the request is not UTF-8") from None
    tasks = request.get("tasks") if isinstance(request, dict) else None
    if not isinstance(tasks, list):
        raise LexfusionError('the request has no list of "tasks"')
    return [_record(task, number) for number, task in enumerate(tasks, 1)]


def _record(task: Any, number: int) -> Record | None:
    data = task.get("data") if isinstance(task, dict) else None
    if not isinstance(data, dict) or not isinstance(data.get("text"), str):
        raise LexfusionError(f'task {number} has no "text" in its "data"')
    if len(data["text"]) > MAX_TASK_CHARS:
        raise LexfusionError(f"task {number} is longer than {MAX_TASK_CHARS:,} characters")
    return None if data.get("blind") or not data["text"] else Record(str(number), data["text"])
