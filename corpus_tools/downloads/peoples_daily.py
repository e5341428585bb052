"""People's Daily, January 1998, as records. The file marks no documents, so headlines do."""

import re
from collections.abc import Iterator, Sequence

from corpus_tools.downloads.cache import default_file
from corpus_tools.files.text import StrPath, read_lines
from corpus_tools.records import Record

_MAX_HEADLINE_CHARS = 60
_ENDS_A_CLAUSE = re.compile(r"[：，；、！？…][”』’]?(（[^（）]*）)?$")
_CREDIT = re.compile(r"(（[^（）]*）)+$|[—－]")
_SECTION = re.compile(
    r"[一二三四五六七八九十\d]+([、．：]\D|$)|（[一二三四五六七八九十\d]+）|第.{1,4}[条章节]|[＊●]+$"
)
_DATELINE = re.compile(r"据?(本报|新华社).{0,20}?[电讯]")
_BYLINE = re.compile(r"(本报|新华社).{0,12}(记者|评论员|通讯员)")


def iter_peoples_daily(path: StrPath | None = None) -> Iterator[Record]:
    """A record a line, without tags or word cuts. Its id is `pd-` and the line's number."""
    numbered = [
        (f"pd-{number}", "".join(token.rpartition("/")[0] for token in line.split()))
        for number, line in read_lines(path or default_file("peoples-daily"), "utf-8")
        if line.strip()
    ]
    starts = set(_document_starts([text for _, text in numbered]))
    doc = ""
    for index, (identifier, text) in enumerate(numbered):
        doc = identifier if index == 0 or index in starts else doc
        yield Record(identifier, text, doc)


def _document_starts(lines: Sequence[str]) -> Iterator[int]:
    """Where in doubt, stay in the document: cutting one could put it in both train and test."""
    in_heading = in_feature = False
    for index, line in enumerate(lines):
        after = lines[index + 1] if index + 1 < len(lines) else ""
        if not _is_heading(line, after):
            in_heading = in_heading and _is_short(line)
        elif not in_heading:
            in_heading = True
            has_second_line = _is_short(after) and not _ENDS_A_CLAUSE.search(after)
            signed_off = index > 0 and lines[index - 1].endswith("）")
            # A feature, unlike a wire story, has subheads: lone headings with no sign of an end.
            if not in_feature or has_second_line or signed_off or _opens_story(line, after):
                in_feature = has_second_line
                yield index


def _is_heading(line: str, after: str) -> bool:
    if not _is_short(line) or _CREDIT.match(line) or _SECTION.match(line):
        return False
    if not _ENDS_A_CLAUSE.search(line):
        return True
    # A headline may ask or exclaim, but only what follows it can show that it is one.
    return line[-1] != "：" and _opens_story(line, after)


def _is_short(line: str) -> bool:
    return len(line) <= _MAX_HEADLINE_CHARS and "。" not in line


def _opens_story(line: str, after: str) -> bool:
    return "图片" in line or bool(_DATELINE.match(after) or _BYLINE.match(after))
