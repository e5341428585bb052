"""The lines of an `.ann` file: their syntax, and the spans and ids that they name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from brat_io.faults import OnFault, quoted
from brat_io.offsets import Miscount
from corpus_tools.errors import LexfusionError
from corpus_tools.records import Span

_ID = re.compile(r"(?:(?:[TREAMN][A-Za-z]*|#[A-Za-z]*)\d+\S*|\*)(?=\t)|[TREAMN]\d+(?=\s|$)")
_OFFSETS = r"[0-9]{1,12} +[0-9]{1,12}"
_ARGUMENT = r"[^\s:]+:\S+"

# The second column of each kind of line, and an example of it for messages.
_SYNTAX = {
    "T": (rf"\S+ +{_OFFSETS}( *; *{_OFFSETS})*", "Type 0 2"),
    "R": (rf"\S+( +{_ARGUMENT}){{2}}", "Type Arg1:T1 Arg2:T2"),
    "E": (rf"{_ARGUMENT}( +{_ARGUMENT})*", "Type:T1 Role:T2"),
    "A": (r"\S+ +\S+( .+)?", "Name T1"),
    "M": (r"\S+ +\S+( .+)?", "Name T1"),
    "N": (r"\S+ +\S+ +.+", "Reference T1 Source:1"),
    "#": (r"\S+ +\S+", "AnnotatorNotes T1"),
    "*": (r"\S+( +\S+)+", "Equiv T1 T2"),
}
_SENTENCE_NOTE = re.compile(r"sent\d*:\d+|sent:")
_LINE_BREAKS = re.compile(r"[\r\n]+")


@dataclass(frozen=True, slots=True)
class Line:
    """One line. A blank or stray line has no `id`.

    `targets` are the ids it refers to, each under its name in `roles` where it has one. `value`
    is a span's text, a note, or an attribute's value.
    """

    raw: str
    number: int = 0
    id: str = ""
    type: str = ""
    fragments: tuple[Span, ...] = ()
    targets: tuple[str, ...] = ()
    roles: tuple[str, ...] = ()
    value: str | None = None

    @property
    def kind(self) -> str:
        return self.id[:1].replace("M", "A")


def parse_line(raw: str, number: int = 0) -> Line:
    """Read a line's columns.

    >>> parse_line("R1\\tfirst Arg1:T1 Arg2:T2").targets
    ('T1', 'T2')
    """
    if not (found := _ID.match(raw)):
        return Line(raw, number)
    identifier, kind = found[0], raw[0]
    _, body, *tail = raw.split("\t", 2) if "\t" in raw else (raw, "")
    syntax, example = _SYNTAX[kind]
    if not raw.startswith(f"{identifier}\t") or not re.fullmatch(syntax, body := body.strip()):
        cure = f"write it as {identifier}, a tab, then {example!r}"
        raise LexfusionError(f"{identifier} cannot be read", line=number, cure=cure)
    name, *fields = body.split()
    line = Line(raw, number, identifier, name, value=tail[0] if tail else None)
    if kind == "T":
        offsets = [int(offset) for offset in " ".join(fields).replace(";", " ").split()]
        return replace(line, fragments=tuple(map(Span, offsets[::2], offsets[1::2])))
    if kind in "RE":
        pairs = [field.split(":", 1) for field in (fields if kind == "R" else [name, *fields])]
        roles, targets = zip(*pairs, strict=True)
        return replace(line, type=name if kind == "R" else roles[0], roles=roles, targets=targets)
    if kind in "AM":
        return replace(line, targets=(fields[0],), value=" ".join(fields[1:]) or None)
    if kind == "#" and _SENTENCE_NOTE.match(fields[0]):
        return line
    return replace(line, targets=tuple(fields if kind == "*" else fields[:1]))


def check_lines(text: str, raws: Iterable[str], on_fault: OnFault) -> tuple[list[Line], set[str]]:
    """The lines that can be read and fit the text, and the ids that are at fault or missing."""
    lines: list[Line] = []
    seen, bad, miscount = set(), set(), Miscount(text)
    for number, raw in enumerate(raws, 1):
        identifier = found[0] if (found := _ID.match(raw)) and found[0] != "*" else ""
        if identifier and identifier in seen:
            problem = f"the id {identifier} is used twice"
            on_fault(LexfusionError(problem, line=number, cure="renumber one"))
            continue
        seen.add(identifier)
        try:
            line = parse_line(raw, number)
            if line.fragments:
                _check_span(line, text, miscount)
            lines.append(line)
        except LexfusionError as error:
            on_fault(error)
            bad.add(identifier)
    for line in lines:
        if missing := [target for target in line.targets if target not in seen]:
            problem = f"dangling {line.id}: there is no {quoted(missing[0])}"
            on_fault(LexfusionError(problem, line=line.number, cure="mend or remove the line"))
            bad.update(missing)
    return lines, bad - {"", "*"}


def without(lines: Sequence[Line], ids: Iterable[str]) -> list[Line]:
    """The lines less those with these ids, and less all that depend on them."""
    dependents = defaultdict(list)
    for line in lines:
        for target in line.targets if line.id != "*" else ():
            dependents[target].append(line.id)
    gone, pending = set(), list(ids)
    while pending:
        if (identifier := pending.pop()) not in gone:
            gone.add(identifier)
            pending += dependents[identifier]
    return [line for line in lines if line.id not in gone and gone.isdisjoint(line.targets)]


def span_line(identifier: str, label: str, spans: Sequence[Span], text: str) -> str:
    """A T line. No span may hold a line break, so one that does is written in fragments."""
    fragments = []
    for start, end in spans:
        for gap in _LINE_BREAKS.finditer(text, start, end):
            fragments.append(Span(start, gap.start()))
            start = gap.end()
        fragments.append(Span(start, end))
    offsets = ";".join(f"{start} {end}" for start, end in fragments)
    return f"{identifier}\t{label} {offsets}\t{' '.join(span.of(text) for span in fragments)}"


def whole_span(line: Line, text: str) -> Span | None:
    """A T line's span, unless it is empty or more than line breaks lie between its fragments."""
    fragments = sorted(line.fragments)
    for left, right in pairwise(fragments):
        if text[left.end : right.start].strip("\r\n"):
            return None
    span = Span(fragments[0].start, max(fragment.end for fragment in fragments))
    return span if span.start < span.end else None


def _check_span(line: Line, text: str, miscount: Miscount) -> None:
    parts = [fragment.of(text) for fragment in line.fragments]
    held, said = " ".join(parts), line.value or ""
    inside = all(start <= end <= len(text) for start, end in line.fragments)
    # Editors strip trailing blanks, and brat before 1.3 joined fragments without a space.
    forms = (held.rstrip(" \t"), "".join(parts))
    if inside and (said.rstrip(" \t") in forms or said.startswith(f"{held}\t")):
        return
    why = miscount.explain(line.fragments, said)
    found = f"give {quoted(held)}" if inside else f"lie outside the text of {len(text)} characters"
    raise LexfusionError(
        f"{line.id} says {quoted(said)} but its offsets {found}{why}",
        line=line.number,
        cure="count code points, with 2 for CRLF and 1 for a BOM" if why else "mend the offsets",
    )
