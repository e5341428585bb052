"""Label Studio's JSON files: a list of tasks."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from brat_io.drawing.names import Names
from brat_io.faults import OnFault, placed, screened
from brat_io.label_studio.tasks import record_to_task, task_to_records
from corpus_tools.errors import LexfusionError
from corpus_tools.files.atomic import write_text
from corpus_tools.files.text import StrPath, display_name, read_text
from corpus_tools.progress import Tally
from corpus_tools.records import Record
from corpus_tools.records.store import parse_json

_BETWEEN_TASKS = re.compile(r"[\s,]*")
_JSON_MIN_KEYS = {"annotation_id", "annotator", "label", "lead_time"}


def iter_load(
    path: StrPath,
    encoding: str | None = None,
    *,
    names: Names | None = None,
    skip_invalid: bool = False,
    tally: Tally | None = None,
) -> Iterator[Record]:
    """The records of an export, or of a file of tasks: a JSON list, one task, or a task a line."""
    name = display_name(path)

    def read(on_fault: OnFault, counts: Tally) -> Iterator[Record]:
        for number, (line, task) in enumerate(_tasks(read_text(path, encoding), name), 1):
            task = _in_full_form(task, number, name, line)
            report, place = placed(on_fault, name, line), f"{name}:{line}:"
            yield from task_to_records(task, report, names=names, tally=counts, place=place)

    return screened(read, skip_invalid, tally)


def load(path: StrPath, encoding: str | None = None, **options: Any) -> list[Record]:
    return list(iter_load(path, encoding, **options))


def dump(records: Iterable[Record], path: StrPath, tally: Tally | None = None) -> int:
    """Write a list of tasks with predictions, a task a line, and return how many there were."""
    count = 0
    with write_text(path) as stream:
        stream.write("[")
        for count, record in enumerate(records, 1):
            task = json.dumps(record_to_task(record), ensure_ascii=False)
            stream.write(("\n" if count == 1 else ",\n") + task)
        stream.write("\n]\n")
    return count


def _tasks(source: str, name: str) -> Iterator[tuple[int, Any]]:
    """Yield (line, task). Tasks are decoded one by one, because only that tells where each is."""
    source = source.rstrip()
    is_list = source.lstrip().startswith("[")
    position, line, counted = source.index("[") + 1 if is_list else 0, 1, 0
    while True:
        gap = _BETWEEN_TASKS.match(source, position)
        position = gap.end() if gap else position
        if position == len(source) - is_list and (source.endswith("]") or not is_list):
            return
        line, counted = line + source.count("\n", counted, position), position
        try:
            end = json.JSONDecoder().raw_decode(source, position)[1]
            task = parse_json(source[position:end])
        except (ValueError, RecursionError) as error:
            raise LexfusionError(
                "not valid JSON, or cut short",
                path=name,
                line=getattr(error, "lineno", line),
                cure="export it again as JSON",
            ) from None
        except LexfusionError as error:
            raise error.at(name, line) from None
        yield line, task
        position = end


def _in_full_form(task: Any, number: int, name: str, line: int) -> Any:
    """Label Studio also imports tasks that are only their data, and tasks without an id."""
    if not isinstance(task, dict):
        return task
    if "data" in task:
        return task if "id" in task or "id" in _data(task) else task | {"id": number}
    if _JSON_MIN_KEYS & task.keys():
        raise LexfusionError(
            "this is a JSON-MIN export, which has lost the relations",
            path=name,
            line=line,
            cure="export the project as JSON",
        )
    return {"id": task.get("id", number), "data": task}


def _data(task: dict[str, Any]) -> dict[str, Any]:
    return task["data"] if isinstance(task["data"], dict) else {}
