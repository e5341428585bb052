"""The readers by name, and which of them a file's opening calls for."""

import re

from corpus_tools.errors import LexfusionError
from corpus_tools.readers.base import Reader
from corpus_tools.readers.lines import cut_lines, cut_text, parse_jsonl, parse_text
from corpus_tools.readers.sogou import cut_sogou, parse_sogou
from corpus_tools.records.schema import ONE_A_LINE

READERS = {
    "sogou": Reader(cut_sogou, parse_sogou),
    "text": Reader(cut_text, parse_text),
    "jsonl": Reader(cut_lines, parse_jsonl),
}

SAVE_AS_TEXT = "give SogouCA, JSONL or plain text with a paragraph a line"

_OPENING_CHARS = 20_000
_SOGOU = re.compile(r"^[ \t]*(<[^<>\n]*>[ \t]*){0,3}<doc>\s*<(url|docno|content)", re.MULTILINE)
_JSONL = re.compile(r"""\A\{[ \t]*["']|^\{"(id|text)"[ \t]*:""", re.MULTILINE)
_JSONL_NAME = re.compile(r"\.(jsonl|ndjson)(\.\w+)?$", re.IGNORECASE)
_CONVERT = "turn it into JSONL with lexfusion convert"

# Text that would make nonsense if each line were taken for a paragraph: opening, name, cure.
_OTHER_TEXT = (
    (r'\[\s*(\{|\[\s*["\d]|"[^"\n]*"\s*(,|\]\s*\Z)|\]\s*\Z)', "a JSON array", ONE_A_LINE),
    (r'\{[ \t]*\n\s*"', "JSON spread over several lines", ONE_A_LINE),
    (r"(?i)<(\?xml|!doctype|html)\b", "HTML or XML", SAVE_AS_TEXT),
    (r"\{\\rtf", "an RTF document", SAVE_AS_TEXT),
    (r"T\d+\t\S+ \d+ \d+", "a BRAT annotation file", _CONVERT),
    (r"# ::(id|snt) ", "an AMR file", _CONVERT),
    (
        r'(?i)(["\w]*[,;\t])+"?text"?[,;\t\n]|"?text"?[,;\t]"?\w+"?[,;\t\n]',
        "a table",
        SAVE_AS_TEXT,
    ),
)


def check_format(format: str | None) -> None:
    if format is not None and format not in READERS:
        raise LexfusionError(f"unknown format {format!r}", cure=f"try {', '.join(READERS)}")


def recognise(text: str, name: str) -> str:
    """The format of a file that begins with `text`."""
    opening = text.lstrip()[:_OPENING_CHARS]
    if _SOGOU.search(opening):
        return "sogou"
    if "\0" in opening:
        cure = f"{SAVE_AS_TEXT}, or name its encoding with --encoding"
        raise LexfusionError("is not text: it holds NUL bytes", path=name, cure=cure)
    for pattern, what, cure in _OTHER_TEXT:
        if re.match(pattern, opening):
            raise LexfusionError(f"is {what}", path=name, line=1, cure=cure)
    # The name counts too, so that JSONL with a broken first line is not taken for text.
    return "jsonl" if _JSONL.search(opening) or _JSONL_NAME.search(name) else "text"
