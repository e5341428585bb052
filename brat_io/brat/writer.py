"""Records to a folder that brat opens as it is."""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from brat_io.brat import sidecar
from brat_io.brat.conf import ANNOTATION_CONF, CONF_FILES, FIXED_FILES, WRITTEN_BY_US, Schema
from brat_io.brat.lines import parse_line
from brat_io.brat.paths import ORDER_FILE, Namer, counting_order, is_safe_folder
from brat_io.brat.rendering import carried, render
from brat_io.faults import reporting_losses
from corpus_tools.concepts import CANDIDATE
from corpus_tools.errors import LexfusionError
from corpus_tools.files.atomic import write_folder
from corpus_tools.files.text import StrPath
from corpus_tools.progress import Tally
from corpus_tools.records import Record


def dump(records: Iterable[Record], path: StrPath, tally: Tally | None = None) -> int:
    """Write a `.txt` and an `.ann` for each record, and return how many records there were."""
    if str(path) == "-":
        raise LexfusionError("BRAT is a folder of files", cure="name a folder with -o")
    root = Path(path)
    namer, confs, names = Namer(root), _Confs(root), []
    with reporting_losses(tally) as tally, write_folder(root, stale=[ORDER_FILE]) as draft:
        older = set(root.rglob("*.ann"))
        for record in records:
            name, lines = namer.name(record.id), render(record, tally)
            names.append(name)
            _write(draft, f"{name}.txt", record.text)
            _write(draft, f"{name}.ann", "".join(f"{line}\n" for line in lines))
            content = sidecar.sidecar_of(record, name)
            # The sidecar is what shows later that somebody has judged the candidates.
            has_candidates = any(CANDIDATE in phrase.extra for phrase in record.ellipses)
            if content["fields"] or has_candidates or (root / f"{name}{sidecar.SUFFIX}").exists():
                _write_json(draft, f"{name}{sidecar.SUFFIX}", content)
            confs.add(record, name, lines, tally)
        for name, conf in confs.files().items():
            _write(draft, name, conf)
        if names != sorted(names, key=counting_order):
            _write_json(draft, ORDER_FILE, names)
        if others := older - {root / f"{name}.ann" for name in names}:
            tally["other documents left as they were in the output folder"] += len(others)
    return len(names)


class _Confs:
    """The configuration files that records carry, and our own where they carry none."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._carried: dict[str, str] = {}
        self._schemas: dict[Path, Schema] = defaultdict(Schema)

    def add(self, record: Record, name: str, lines: list[str], tally: Tally) -> None:
        self._schemas[Path(name).parent].add(map(parse_line, lines))
        files = carried(record, "conf")
        for path, content in files.items() if isinstance(files, dict) else ():
            folder, slash, file = path.rpartition("/")
            safe = bool(folder) == bool(slash) and is_safe_folder(folder, self._root)
            if not (safe and file in CONF_FILES and isinstance(content, str)) or (
                self._carried.setdefault(path, content) != content
            ):
                tally["BRAT configuration files dropped"] += 1

    def files(self) -> dict[str, str]:
        # brat reads the nearest annotation.conf at or above a document.
        governed: dict[str, Schema] = defaultdict(Schema)
        for folder, schema in self._schemas.items():
            above = ((place / ANNOTATION_CONF).as_posix() for place in (folder, *folder.parents))
            governed[next((p for p in above if p in self._carried), ANNOTATION_CONF)].update(schema)
        ours = FIXED_FILES | {ANNOTATION_CONF: governed[ANNOTATION_CONF].annotation_conf()}
        return {name: WRITTEN_BY_US + content for name, content in ours.items()} | {
            name: governed[name].completing(content) for name, content in self._carried.items()
        }


def _write_json(folder: Path, name: str, value: object) -> None:
    _write(folder, name, json.dumps(value, ensure_ascii=False) + "\n")


def _write(folder: Path, name: str, content: str) -> None:
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content.encode())
