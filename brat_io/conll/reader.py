"""CoNLL to records."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from brat_io.conll.columns import ANTECEDENT, NO_LINK, OUTSIDE, QUANTITY, unescape
from brat_io.drawing.names import FUSION, SEPARATION, Names, our_name
from brat_io.faults import OnFault, placed, quoted, screened
from corpus_tools.errors import LexfusionError
from corpus_tools.files.text import StrPath, display_name, read_lines
from corpus_tools.progress import Tally
from corpus_tools.records import ROLES, Record
from corpus_tools.records.schema import (
    check_length,
    phrase_from_json,
    record_from_json,
    triple_from_json,
)
from corpus_tools.records.store import parse_json

_COMMENT = re.compile(r"# *(id|sent_id|fields|(?:triple|ellipsis) [0-9]+) *=(.*)")
_ROW = re.compile(r"(\S+|.)(?:[ \t]+(O|[BIESMLU]-\S+)(?:[ \t]+(\S+))?)?[ \t]*", re.IGNORECASE)
_LINK = re.compile(rf"([0-9]+):({'|'.join((*ROLES, QUANTITY, ANTECEDENT))})")


def iter_load(
    path: StrPath,
    encoding: str | None = None,
    *,
    names: Names | None = None,
    skip_invalid: bool = False,
    tally: Tally | None = None,
) -> Iterator[Record]:
    """Stream the records. One without an `# id` is named after the file and its place there."""
    name = display_name(path)

    def read(on_fault: OnFault, counts: Tally) -> Iterator[Record]:
        report, number = placed(on_fault, name), 0
        block = _Block(report, names, counts)
        for line, text in read_lines(path, encoding):
            if text.strip() and not text.startswith("-DOCSTART-"):
                block.add(line, text)
            elif not block.is_empty:
                number += 1
                yield from block.finish(f"{Path(name).stem.strip('<>')}-{number}")
                block = _Block(report, names, counts)
        if not block.is_empty:
            yield from block.finish(f"{Path(name).stem.strip('<>')}-{number + 1}")

    return screened(read, skip_invalid, tally)


def load(path: StrPath, encoding: str | None = None, **options: Any) -> list[Record]:
    return list(iter_load(path, encoding, **options))


class _Block:
    """The lines of one record."""

    def __init__(self, on_fault: OnFault, names: Names | None, tally: Tally) -> None:
        self.chars: list[str] = []
        self.comments: dict[str, Any] = {}
        self._on_fault, self._names, self._tally = on_fault, names, tally
        # For each label, such as "triple 2": its first line, and the positions of each role.
        self._lines: dict[str, int] = {}
        self._positions: dict[str, dict[str, list[int]]] = defaultdict(dict)
        self._first_line, self._sound, self._in_unlinked = 0, True, False

    @property
    def is_empty(self) -> bool:
        return self._sound and not self.chars and not self.comments

    def add(self, line: int, text: str) -> None:
        self._first_line = self._first_line or line
        try:
            if comment := _COMMENT.fullmatch(text):
                self._add_comment(comment[1], comment[2].strip(), line)
            elif (row := _ROW.fullmatch(text)) and (char := unescape(row[1])):
                self.chars.append(char)
                self._add_labels(row[2] or OUTSIDE, row[3] or NO_LINK, line)
            elif text.startswith("#"):
                self._tally["comments dropped"] += 1
            else:
                self._sound = False  # the text would lack this row's character
                raise LexfusionError(
                    f"{quoted(text)} is not a character, a BIO tag and links",
                    cure="write one character a line, with tabs between the columns",
                )
        except LexfusionError as error:
            error.line = line
            self._on_fault(error)

    def finish(self, default_id: str) -> Iterator[Record]:
        fields = {"id": self.comments.get("id") or default_id, **self.comments.get("fields", {})}
        text = "".join(self.chars)
        try:
            check_length(text)
            record = record_from_json(fields | {"text": text, "triples": None, "ellipses": None})
        except LexfusionError as error:
            error.line = self._first_line
            self._on_fault(error)
            return
        for label in sorted(self._lines, key=lambda label: (len(label), label)):
            try:
                self._add_label(record, label)
            except LexfusionError as error:
                error.line = self._lines[label]
                self._on_fault(error)
        if self._sound:
            yield record

    def _add_comment(self, key: str, value: str, line: int) -> None:
        if self.chars:
            self._sound = False
            raise LexfusionError("two records run together", cure="put a blank line between them")
        if key in ("id", "sent_id"):
            self.comments["id"] = value
        elif isinstance(fields := parse_json(value), dict):
            self.comments[key] = fields
            if key != "fields":
                self._lines[key] = line
        else:
            raise LexfusionError(f"{key!r} is not a JSON object", cure="mend or remove the line")

    def _add_labels(self, tag: str, links: str, line: int) -> None:
        ours = our_name(tag[2:], self._names) in (FUSION, SEPARATION)
        if not ours and tag[0] in "BSU":
            self._tally["tagged spans of other kinds dropped"] += 1
        reported, self._in_unlinked = self._in_unlinked, ours and links == NO_LINK
        if self._in_unlinked and not (reported and tag[0] in "IME"):
            raise LexfusionError(
                f"half a triple: {quoted(self.chars[-1])} is tagged {tag} but has no link",
                cure="name its triple in the third column, as in 1:fusion",
            )
        for link in links.split("|") if links != NO_LINK else ():
            if not (found := _LINK.fullmatch(link.lower())):
                cure = "write links as 1:fusion, 1:first or 1:second"
                raise LexfusionError(f"{quoted(link)} is not a link", cure=cure)
            label = f"{'triple' if found[2] in ROLES else 'ellipsis'} {found[1]}"
            self._lines.setdefault(label, line)
            self._positions[label].setdefault(found[2], []).append(len(self.chars) - 1)

    def _add_label(self, record: Record, label: str) -> None:
        value = dict(self.comments.get(label, {}))
        for role, positions in self._positions[label].items():
            if len(set(positions)) != positions[-1] - positions[0] + 1:
                problem = f"the {role} span of {label} is broken into pieces"
                raise LexfusionError(problem, cure="link one unbroken run of rows")
            value["span" if role == QUANTITY else role] = [positions[0], positions[-1] + 1]
        is_triple = label.startswith("triple")
        for role in ROLES if is_triple else (QUANTITY,):
            if role not in self._positions[label]:
                problem = (
                    f"half {'a triple' if is_triple else 'an ellipsis'}: {label} has no {role}"
                )
                raise LexfusionError(problem, cure="link its rows, or remove its other links")
        if is_triple:
            record.triples.append(triple_from_json(value, record.text))
        else:
            record.ellipses.append(phrase_from_json(value, record.text))
