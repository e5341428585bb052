"""Any field may hold licensed text, so a value is kept only where its shape shows that it does not.

Words of the paragraph become their offsets, as in `$quoted:14-16=2-4+6-8`. Anything else becomes
`$withheld:` and a hash, by which it is known again in the user's own files.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from corpus_tools.errors import LexfusionError
from corpus_tools.progress import Tally

WITHHELD, QUOTED = "$withheld:", "$quoted:"
LABEL_LISTS = ("triples", "ellipses")

_IDENTIFIERS = ("id", "doc")
_ALWAYS_WITHHELD = {"title", "camr", "brat"}
# Names that the corpus's makers gave, which no source file could give back.
_TABULATED = {"origin", "chosen_by", "concept"}
_RECORD_NAMES = {"origin", "chosen_by", "model", "prefilled_by"}
_RECORD_NAMES |= {"annotator", "annotators", "adjudicated_by"}
_LABEL_NAMES = {"concept", "kind", "source"}

_TOKEN = re.compile(r"[\w.:/+@~?&=#-]{0,200}", re.ASCII)
_NAME = re.compile(r"(?!\$)(?:[ -~]{0,80}|[^，。；！？]{0,16})")
_WORD = re.compile(r"[^=+]+")
_OFFSETS = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")
_MOST_SCALARS = 4  # a longer list may be the text in tokens


def mark_of(value: Any) -> str:
    canonical = json.dumps(value, sort_keys=True).encode()
    return WITHHELD + hashlib.sha256(canonical).hexdigest()[:20]


def is_withheld(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(WITHHELD)


def parts(line: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A record's JSON, then that of each of its labels."""
    yield line
    for labels in (line.get(key) for key in LABEL_LISTS):
        if isinstance(labels, list):
            yield from (label for label in labels if isinstance(label, dict))


def withhold(line: dict[str, Any], text: str, tally: Tally) -> None:
    """Replace each value that may be licensed text, in a record's JSON that has no `text`."""
    for part in parts(line):
        names = _RECORD_NAMES if part is line else _LABEL_NAMES
        for key, value in part.items():
            is_tabulated = key in names & _TABULATED and isinstance(value, str)
            if not _is_name([key, value] if is_tabulated else key):
                raise LexfusionError(
                    f'the field "{key[:20]}" has a name or a value that is too long to publish',
                    cure="shorten it to a word or two",
                )
            if (part is line and key in LABEL_LISTS) or (key in names and _is_name(value)):
                continue
            part[key] = _publishable(key, value, text)
            if is_withheld(part[key]):
                tally[f'"{key}" fields withheld'] += 1


def give_back(line: dict[str, Any], text: str, found: Mapping[str, Any], tally: Tally) -> None:
    """Undo `withhold`, with the values `found` by their marks. A field that was not is dropped."""
    for part in parts(line):
        for key, value in list(part.items()):
            if isinstance(value, str) and value.startswith(QUOTED):
                spans = value.removeprefix(QUOTED)
                part[key] = _OFFSETS.sub(lambda m: text[int(m[1]) : int(m[2])], spans)
            elif is_withheld(value) and value in found:
                part[key] = found[value]
            elif is_withheld(value):
                tally[f'"{key}" fields that the input does not have'] += 1
                if key not in _IDENTIFIERS:  # a mark still tells paragraphs and documents apart
                    del part[key]


def _publishable(key: str, value: Any, text: str) -> Any:
    if key in _IDENTIFIERS and isinstance(value, str):
        return value if _TOKEN.fullmatch(value) else mark_of(value)
    if _is_plain(value, text) and not (key in _ALWAYS_WITHHELD and value):
        return value
    if isinstance(value, str) and all(word in text for word in _WORD.findall(value)):
        return QUOTED + _WORD.sub(lambda m: f"{(at := text.find(m[0]))}-{at + len(m[0])}", value)
    return mark_of(value)


def _is_name(value: Any) -> bool:
    names = value if isinstance(value, list) else [value]
    return all(isinstance(name, str) and _NAME.fullmatch(name) for name in names)


def _is_plain(value: Any, text: str, depth: int = 4) -> bool:
    """Numbers, flags, and codes such as a date or an address."""
    if isinstance(value, str):
        return bool(_TOKEN.fullmatch(value)) and not (len(value) > 3 and value in text)
    if isinstance(value, dict):
        items = [*value, *value.values()]
    elif isinstance(value, list):
        items = value
        if sum(not isinstance(item, dict) for item in items) > _MOST_SCALARS:
            return False
    else:
        return True
    return depth > 0 and all(_is_plain(item, text, depth - 1) for item in items)
