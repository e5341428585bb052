"""Files of graphs: any of the four forms in, the two CAMR forms out."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Any

from brat_io.camr import text_form, tuple_form, umr
from brat_io.camr.graph import GRAPH_FIELD, Graph
from brat_io.camr.records import graph_of, to_record
from brat_io.camr.text_form import Block
from brat_io.camr.writing import Writer
from brat_io.faults import OnFault, reporting_losses, screened
from corpus_tools.errors import LexfusionError
from corpus_tools.files.atomic import write_text
from corpus_tools.files.text import StrPath, decode_blocks
from corpus_tools.progress import Tally, log
from corpus_tools.readers.archives import open_streams
from corpus_tools.readers.folders import list_files
from corpus_tools.records import Record

Lines = Iterator[tuple[int, str]]

SENTENCES_SUFFIX = ".sentences.txt"
_OPENING_LINES = 200
_NO_GRAPHS_EXPECTED = re.compile(r"(?i)(^|/)(readme|licen[cs]e)[^/]*$|\.sentences\.txt$")
_FORMS = {
    "umr": re.compile(r"^# ?sentence level graph", re.MULTILINE | re.IGNORECASE),
    "tuples": re.compile(
        r"\bnid1\W+concept1\b|\bconcept1\W+nid1\b|^\S+\s+x0\s+root\s", re.MULTILINE | re.IGNORECASE
    ),
    "text": re.compile(r"^[ \t]*# ?::(id|snt|wid|tok)\s", re.MULTILINE),
}


def form_of(opening: str) -> str | None:
    """`umr`, `tuples` or `text` (CAMR or PENMAN), for a file that begins with these lines."""
    return next((form for form, pattern in _FORMS.items() if pattern.search(opening)), None)


def sentences_beside(path: StrPath) -> Path:
    """Where the sentences of a tuple file are written, and looked for."""
    return Path(path).with_name(Path(path).stem + SENTENCES_SUFFIX)


def iter_graphs(
    path: StrPath,
    encoding: str | None = None,
    *,
    sentences: StrPath | None = None,
    skip_invalid: bool = False,
    tally: Tally | None = None,
) -> Iterator[Graph]:
    """Stream the graphs of a file, a folder or an archive. Tuples need their `sentences`."""

    def read(on_fault: OnFault, counts: Tally) -> Iterator[Graph]:
        found = passed_over = False
        for name, member, lines in _files(path, encoding):
            opening = list(islice(lines, _OPENING_LINES))
            form = form_of("\n".join(text for _, text in opening))
            if form is None and (member or any(text.strip() for _, text in opening)):
                if member and not _NO_GRAPHS_EXPECTED.search(member):
                    log.warning(f"{name}: holds no CAMR, PENMAN or UMR graphs")
                    counts["files without graphs passed over"] += 1
                passed_over = True
                continue
            found = True
            file = _File(name, member, on_fault, counts)
            yield from file.graphs(form, chain(opening, lines), sentences, encoding)
        if passed_over and not found:
            cure = "a graph needs its '# ::snt' or 'Words:' line"
            raise LexfusionError("holds no CAMR, PENMAN or UMR graphs", path=path, cure=cure)

    return screened(read, skip_invalid, tally)


def iter_load(path: StrPath, encoding: str | None = None, **options: Any) -> Iterator[Record]:
    """Like `iter_graphs`, with each graph in the `camr` field of a record."""
    return map(to_record, iter_graphs(path, encoding, **options))


def load(path: StrPath, encoding: str | None = None, **options: Any) -> list[Record]:
    return list(iter_load(path, encoding, **options))


def dump(items: Iterable[Record | Graph], path: StrPath, tally: Tally | None = None) -> int:
    """Write the text form, and return how many graphs there were."""
    count = 0
    with reporting_losses(tally) as tally, write_text(path) as stream:
        for count, writer in enumerate(_writers(items, tally), 1):
            stream.write(("\n" if count > 1 else "") + writer.text())
    return count


def dump_tuples(items: Iterable[Record | Graph], path: StrPath, tally: Tally | None = None) -> int:
    """Write the tuple form, and its sentences at `sentences_beside(path)`."""
    seen: set[str] = set()
    with reporting_losses(tally) as tally, ExitStack() as stack:
        stream = stack.enter_context(write_text(path))
        piped = str(path) == "-" or (Path(path).exists() and not Path(path).is_file())
        beside = io.StringIO() if piped else stack.enter_context(write_text(sentences_beside(path)))
        stream.write("\n".join(tuple_form.HEADER) + "\n")
        for writer in _writers(items, tally):
            if writer.sentence_id in seen:
                problem = f"two sentences have the id {writer.sentence_id!r}"
                raise LexfusionError(
                    problem, cure="rename one, as tuples know a sentence by its id"
                )
            seen.add(writer.sentence_id)
            stream.write("\n" + "".join("\t".join(row) + "\n" for row in writer.rows()))
            beside.write(writer.sentence_line())
        if piped:
            tally["sentences dropped, as only a file gets a sentence file beside it"] += len(seen)
    return len(seen)


def _writers(items: Iterable[Record | Graph], tally: Tally) -> Iterator[Writer]:
    for item in items:
        if isinstance(item, Record):
            fields = len(item.extra.keys() - {GRAPH_FIELD}) + (item.origin is not None)
            lost = {
                "triples dropped": len(item.triples),
                "ellipses dropped": len(item.ellipses),
                "record fields dropped": fields + (item.doc != item.id),
            }
            tally.update(+Tally(lost))
        yield Writer(graph_of(item) if isinstance(item, Record) else item, tally)


def _files(path: StrPath, encoding: str | None) -> Iterator[tuple[str, str, Lines]]:
    """Yield (name, path within the folder or archive, numbered lines)."""
    for file, member in list_files([path]):
        for source, stream in open_streams(file, member):
            blocks = decode_blocks(stream, source.name, encoding)
            lines = (enumerate(text[:-1].split("\n"), first) for first, text in blocks)
            yield source.name, source.member, chain.from_iterable(lines)


class _File:
    def __init__(self, name: str, member: str, on_fault: OnFault, tally: Tally) -> None:
        self._name, self._on_fault, self._tally = name, on_fault, tally
        self._stem = Path(member or name.strip("<>")).stem

    def graphs(
        self, form: str | None, lines: Lines, sentences: StrPath | None, encoding: str | None
    ) -> Iterator[Graph]:
        if form == "tuples":
            tokens = tuple_form.read_sentences(sentences or self._sentence_file(), encoding)
            blocks = tuple_form.cut_blocks(lines)
            return self._read(blocks, lambda block, _: tuple_form.read_block(block, tokens))
        cut, read = (
            (umr.cut_blocks, umr.read_block)
            if form == "umr"
            else (text_form.cut_blocks, text_form.read_block)
        )
        return self._read(cut(lines), lambda block, name: read(block, name, self._warn))

    def _read(
        self, blocks: Iterable[Block], read: Callable[[Block, str], Graph]
    ) -> Iterator[Graph]:
        for number, block in enumerate(blocks, 1):
            try:
                yield read(block, f"{self._stem}-{number}")
            except LexfusionError as error:
                self._on_fault(error.at(self._name, block[0][0]))

    def _sentence_file(self) -> Path:
        if not (path := sentences_beside(self._name)).is_file():
            problem = "the tuple form does not hold its sentences"
            raise LexfusionError(problem, path=self._name, cure="name their file with --sentences")
        return path

    def _warn(self, problem: str, line: int) -> None:
        self._tally["oddities in graphs warned of"] += 1
        log.warning(f"{self._name}:{line}: {problem}")
