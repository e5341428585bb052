"""What a family of projects holds now, and the few changes that a push makes to it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from brat_io.studio.connection import Connection, UnavailableError
from brat_io.studio.projects import Json, Project, fetch_tasks, is_waiting
from corpus_tools.agreement import paragraph_key
from corpus_tools.errors import LexfusionError
from corpus_tools.progress import Tally
from corpus_tools.records import Record
from corpus_tools.records.fields import ADJUDICATION

T = TypeVar("T")

BATCH_TASKS = 500


@dataclass(frozen=True)
class Placed:
    project: Project
    task: Json

    @property
    def record(self) -> Record:
        data = self.task["data"]
        identifier = str(data.get("id") or self.task["id"])
        return Record(identifier, str(data.get("text", "")), str(data.get("doc") or ""))

    @property
    def takes_guesses(self) -> bool:
        """A reviewer's task is `blind` where its readers were, and still shows their labels."""
        data = self.task["data"]
        return is_waiting(self.task) and (not data.get("blind") or ADJUDICATION in data)


Queue = dict[str, list[Placed]]


def read_queue(connection: Connection, projects: Sequence[Project]) -> Queue:
    """The copies of each paragraph, by its key."""
    queue = defaultdict(list)
    for project in projects:
        for task in fetch_tasks(connection, project):
            placed = Placed(project, task)
            queue[paragraph_key(placed.record)].append(placed)
    return dict(queue)


def drop_twins(connection: Connection, queue: Queue, tally: Tally) -> None:
    """Two pushes at once, or a reply lost on the way, can leave a task twice in one project."""
    spare: dict[Project, list[int]] = defaultdict(list)
    for copies in queue.values():
        seen = set()
        for placed in sorted(copies, key=lambda placed: is_waiting(placed.task)):
            if placed.project in seen and is_waiting(placed.task):
                spare[placed.project].append(placed.task["id"])
                copies.remove(placed)
            seen.add(placed.project)
    for project, task_ids in spare.items():
        _act(connection, project, "delete_tasks", task_ids)
        tally["unread duplicates removed"] += len(task_ids)


def send_tasks(connection: Connection, project: Project, tasks: Sequence[Json]) -> None:
    reply = connection.api.projects.import_tasks(project.id, request=tasks)  # type: ignore[arg-type]
    # The paid editions import in the background, and give no count.
    if reply.task_count not in (None, len(tasks)):
        raise UnavailableError(f"the server took {reply.task_count} of {len(tasks)} tasks")


def replace_predictions(connection: Connection, project: Project, wanted: dict[int, Json]) -> None:
    """`wanted` holds the new prediction of each task id."""
    for task_ids in batches(list(wanted)):
        _act(connection, project, "delete_tasks_predictions", task_ids)
        request = [wanted[task_id] | {"task": task_id} for task_id in task_ids]
        reply = connection.api.projects.import_predictions(project.id, request=request)  # type: ignore[arg-type]
        if reply.created != len(request):
            raise LexfusionError(
                f"{project.title!r} took {reply.created} of {len(request)} predictions",
                cure="undo the changes to its labelling config, and push again",
            )


def batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + BATCH_TASKS] for start in range(0, len(items), BATCH_TASKS))


def _act(connection: Connection, project: Project, action: str, task_ids: Sequence[int]) -> None:
    for batch in batches(task_ids):
        selected = {"all": False, "included": list(batch)}
        connection.api.actions.create(id=action, project=project.id, selected_items=selected)
