"""A BRAT folder, archive or single document to records, one for each `.txt`."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from brat_io.brat import sidecar
from brat_io.brat.conf import CONF_FILES, WRITTEN_BY_US
from brat_io.brat.labels import read_labels
from brat_io.brat.paths import ORDER_FILE, counting_order
from brat_io.brat.rendering import CARRIED_FIELD, draw
from brat_io.drawing.names import Names
from brat_io.faults import OnFault, placed, quoted, screened
from brat_io.sources import File, file_at, files_in, is_archive
from corpus_tools.errors import LexfusionError
from corpus_tools.files.text import EncodingError, StrPath, name_encoding
from corpus_tools.progress import Tally, log
from corpus_tools.records import Record
from corpus_tools.records.schema import check_length
from corpus_tools.records.store import parse_json

_TEXT, _ANNOTATIONS = ".txt", ".ann"
_PARTS = (_TEXT, _ANNOTATIONS, sidecar.SUFFIX)

# A document's files, by suffix.
_Document = dict[str, File]


def iter_load(
    path: StrPath,
    encoding: str | None = None,
    *,
    names: Names | None = None,
    skip_invalid: bool = False,
    tally: Tally | None = None,
) -> Iterator[Record]:
    """Stream the documents. Where no sidecar gives an id, it is the path without its suffix."""

    def read(on_fault: OnFault, counts: Tally) -> Iterator[Record]:
        files = _list_files(Path(path))
        # Once types are renamed, the project's own configuration no longer describes them.
        confs = {} if names else _foreign_confs(files, encoding)
        for name, document in _documents(files, path):
            try:
                record = _read_document(name, document, encoding, names, on_fault, counts)
            except LexfusionError as error:
                on_fault(error)
                continue
            if _ANNOTATIONS not in document and not is_archive(path):  # those omit empty files
                counts["texts without an .ann file"] += 1
            _hand_over_confs(record, name, confs)
            yield record

    return screened(read, skip_invalid, tally)


def load(path: StrPath, encoding: str | None = None, **options: Any) -> list[Record]:
    return list(iter_load(path, encoding, **options))


def _list_files(path: Path) -> dict[str, File]:
    if str(path) == "-":
        raise LexfusionError("BRAT is a folder of files", cure="name the folder")
    if path.is_dir() or is_archive(path):
        return files_in(path, (*_PARTS, *CONF_FILES, ORDER_FILE))
    if not path.exists():
        raise LexfusionError("No such file or directory", path=path, cure="check the path")
    siblings = (path.with_name(path.stem + suffix) for suffix in _PARTS)
    return {file.name: file_at(file) for file in (path, *siblings) if file.exists()}


def _documents(files: dict[str, File], path: StrPath) -> list[tuple[str, _Document]]:
    documents: dict[str, _Document] = {}
    for member, file in files.items():
        for suffix in _PARTS:
            if member.lower().endswith(suffix):
                documents.setdefault(member[: -len(suffix)], {})[suffix] = file
    found = [item for item in documents.items() if item[1].keys() - {sidecar.SUFFIX}]
    if not found and not any(member.endswith(CONF_FILES) for member in files):
        cure = "name a folder of .txt and .ann files"
        raise LexfusionError("holds no BRAT documents", path=path, cure=cure)
    places = _places(files[ORDER_FILE]) if ORDER_FILE in files else {}
    return sorted(
        found, key=lambda item: (places.get(item[0], len(places)), counting_order(item[0]))
    )


def _places(file: File) -> dict[str, int]:
    try:
        return {name: place for place, name in enumerate(_json_of(file))}
    except TypeError:
        raise LexfusionError("is not a list of names", path=file.name, cure="remove it") from None


def _json_of(file: File) -> Any:
    try:
        return parse_json(_decode(file, None))
    except LexfusionError as error:
        raise error.at(file.name) from None


def _read_document(
    name: str,
    document: _Document,
    encoding: str | None,
    names: Names | None,
    on_fault: OnFault,
    tally: Tally,
) -> Record:
    if _TEXT not in document:
        where = document[_ANNOTATIONS].name
        raise LexfusionError("has no .txt beside it", path=where, cure="restore the text")
    record = Record(name, _decode(document[_TEXT], encoding))
    try:
        name.encode()
        check_length(record.text)
    except UnicodeEncodeError:
        raise LexfusionError(f"the file name {name!a} is not UTF-8", cure="rename it") from None
    except LexfusionError as error:
        raise error.at(document[_TEXT].name) from None
    lines: list[str] = []
    if annotations := document.get(_ANNOTATIONS):
        lines = _read_annotations(record, annotations, encoding, names, on_fault, tally)
    try:
        if file := document.get(sidecar.SUFFIX):
            record = sidecar.with_sidecar(record, _json_of(file))
        if lines != draw(record, Tally()):
            record.extra[CARRIED_FIELD] = {"lines": lines}
    except LexfusionError as error:
        raise error.at(document.get(sidecar.SUFFIX, document[_TEXT]).name) from None
    return record


def _read_annotations(
    record: Record,
    file: File,
    encoding: str | None,
    names: Names | None,
    on_fault: OnFault,
    tally: Tally,
) -> list[str]:
    """Give the record its labels, and return the file's sound lines."""
    raws = re.split(r"\r\n?|\n", _decode(file, encoding).removeprefix("\ufeff"))
    faults: list[LexfusionError] = []
    labels = read_labels(record.text, raws if raws[-1] else raws[:-1], faults.append, names)
    for fault in sorted(faults, key=lambda fault: fault.line or 0):
        placed(on_fault, file.name)(fault)
    for line in labels.lines:
        if not line.id and line.raw.strip():
            tally["stray lines carried along"] += 1
            log.warning(f"{file.name}:{line.number}: {quoted(line.raw)} is no annotation")
    record.triples, record.ellipses = labels.triples, labels.ellipses
    return [line.raw for line in labels.lines]


def _decode(file: File, encoding: str | None) -> str:
    """The exact text: offsets count each line ending, and a UTF-8 byte order mark too."""
    if not (data := file.read()):
        return ""
    encoding = encoding or name_encoding(data, file.name)
    try:
        text = data.decode(encoding)
    except (UnicodeError, LookupError):
        raise EncodingError(f"not valid {encoding}", path=file.name) from None
    return text if data.startswith(codecs.BOM_UTF8) else text.removeprefix("\ufeff")


def _foreign_confs(files: dict[str, File], encoding: str | None) -> dict[str, str]:
    members = sorted(member for member in files if PurePosixPath(member).name in CONF_FILES)
    confs = {member: _decode(files[member], encoding) for member in members}
    return {member: conf for member, conf in confs.items() if not conf.startswith(WRITTEN_BY_US)}


def _hand_over_confs(record: Record, name: str, confs: dict[str, str]) -> None:
    """The first document at or below a configuration file carries it."""
    for folder in PurePosixPath(name).parents if confs else ():
        for member in (str(folder / file) for file in CONF_FILES):
            field = record.extra.get(CARRIED_FIELD, {})
            if member in confs and isinstance(field, dict):
                field.setdefault("conf", {})[member] = confs.pop(member)
                record.extra[CARRIED_FIELD] = field
