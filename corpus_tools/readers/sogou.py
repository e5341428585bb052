"""SogouCA and SogouCS. They look like XML, but have no root element and escape nothing."""

import re
from collections.abc import Iterator

from corpus_tools.errors import LexfusionError
from corpus_tools.limits import MAX_DOCUMENT_CHARS, MAX_PARAGRAPH_CHARS
from corpus_tools.readers.base import Blocks, Reading, Source, Unit, digest
from corpus_tools.readers.garbled import PARAGRAPH_BREAK, DamageWatch
from corpus_tools.records import Record
from corpus_tools.records.schema import check_length

_FIELD = re.compile(r"<(url|docno|contenttitle)>([^<]*(?:<(?!/\1>)[^<]*){0,20})</\1>")
# Between documents stand only white space, BOMs, an XML declaration and a root element.
_WRAPPING = re.compile(r"(?:[\s\ufeff\x1a]|<(?!doc>)[^<>]*>)*+")
_VISIBLE = re.compile(rf"[^\s{PARAGRAPH_BREAK}]")
_EMPTY_CONTENT = re.compile(r"<content\s*/>")
_TOO_LONG = f"no </doc> within {MAX_DOCUMENT_CHARS:,} characters"
_MEND = "mend or remove the document"


def cut_sogou(blocks: Blocks, source: Source, reading: Reading) -> Iterator[Unit]:
    """The documents worth keeping. Repeats go here, in order, so that no worker meets them."""
    tally, seen = reading.tally, reading.documents
    damage = DamageWatch(source.name)
    for line, document in _documents(blocks, source):
        content = _content(document, source, line)
        if not _VISIBLE.search(content):
            tally["empty documents dropped"] += 1
            continue
        key = digest(content)[:8]
        if (number := int.from_bytes(key)) in seen:
            tally["repeated documents dropped"] += 1
            continue
        seen.add(number)
        if damage.is_garbled(content, line):
            tally["garbled documents dropped"] += 1
        else:
            yield line, key.hex(), document
    damage.warn()


def parse_sogou(unit: Unit, source: Source) -> Iterator[tuple[int, Record]]:
    line, stem, document = unit
    head, _, rest = document.partition("<content>")
    content, _, tail = rest.rpartition("</content>")
    fields = dict(_FIELD.findall(head + tail))
    doc = fields.get("docno", "").strip() or stem
    url, title = fields.get("url", "").strip(), fields.get("contenttitle", "").strip()
    paragraphs = content.replace("\n", PARAGRAPH_BREAK).split(PARAGRAPH_BREAK)
    if len(content) > MAX_PARAGRAPH_CHARS:
        try:
            check_length(max(paragraphs, key=len))
        except LexfusionError as error:
            raise error.at(source.name, line) from None
    for number, text in enumerate(filter(str.strip, paragraphs), 1):
        extra = {"url": url, "title": title}
        yield line, Record(f"{stem}-{number}", text, doc, [], [], None, extra)


def _documents(blocks: Blocks, source: Source) -> Iterator[tuple[int, str]]:
    """Yield (line number, what stands between <doc> and </doc>)."""
    line, pending = 1, ""
    for _, text in blocks:
        *parts, pending = (pending + text).split("</doc>")
        for part in parts:
            before, opened, document = part.partition("<doc>")
            line = line + 1 if before == "\n" else _skip_wrapping(before, source, line)
            if not opened:
                raise _fault("a </doc> has no <doc>", source, line)
            if "<doc>" in document:
                raise _fault("a document has no </doc>", source, line)
            if len(document) > MAX_DOCUMENT_CHARS:
                raise _fault(_TOO_LONG, source, line)
            yield line, document
            line += document.count("\n")
        if len(pending) > MAX_DOCUMENT_CHARS:
            break
    before, opened, document = pending.partition("<doc>")
    line = _skip_wrapping(before, source, line)
    if "<doc>" in document:
        raise _fault("a document has no </doc>", source, line)
    if len(pending) > MAX_DOCUMENT_CHARS:
        raise _fault(_TOO_LONG, source, line)
    if opened:
        cure = "copy the file again, or remove its last document"
        raise _fault("the file ends inside a document, with no </doc>", source, line, cure)


def _skip_wrapping(text: str, source: Source, line: int) -> int:
    """The number of the line on which `text`, which stands between documents, ends."""
    wrapping = _WRAPPING.match(text)
    end = wrapping.end() if wrapping else 0
    line += text.count("\n", 0, end)
    if end < len(text):
        raise _fault("text stands outside <doc> and </doc>", source, line, "mend or remove it")
    return line


def _content(document: str, source: Source, line: int) -> str:
    start, end = document.find("<content>"), document.rfind("</content>")
    if 0 <= start < end:
        return document[start + len("<content>") : end]
    if _EMPTY_CONTENT.search(document):
        return ""
    raise _fault("a document lacks <content> or </content>", source, line)


def _fault(problem: str, source: Source, line: int, cure: str = _MEND) -> LexfusionError:
    return LexfusionError(problem, path=source.name, line=line, cure=cure)
