"""Glosses from any dump that lexfusion knows. The content names the format, not the suffix."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from corpus_tools.errors import LexfusionError
from corpus_tools.files.text import StrPath, display_name, read_text
from corpus_tools.progress import Tally
from corpus_tools.records.store import parse_json
from pseudo_data.lexicon.columns import GLOSS_NAMES, WORD_NAMES, table_entries
from pseudo_data.lexicon.gloss import Gloss, drop_repeats, gloss_from_json
from pseudo_data.lexicon.moedict import is_moedict, moedict_entry
from pseudo_data.lexicon.senses import Entry, entry_glosses

_JSON_LINES = re.compile(r"\s*\{[^\r\n]*\}[ \t]*(?:[\r\n]|$)")
_JSON_DOCUMENT = re.compile(r'\s*(?:\[\s*[\[\]{"]|\{\s*["}])')
_FORMATS = "give a moedict dump, chinese-xinhua's JSON, gloss JSONL, or a table of word and gloss"


def iter_glosses(
    path: StrPath, encoding: str | None = None, *, tally: Tally | None = None
) -> Iterator[Gloss]:
    """Each distinct sense in gloss JSONL, a moedict or chinese-xinhua dump, or a CSV or TSV."""
    tally = Tally() if tally is None else tally
    name = display_name(path)
    before = tally["glosses"]
    yield from drop_repeats(_read(read_text(path, encoding), name, tally), tally)
    if tally["glosses"] == before:
        raise LexfusionError("holds no gloss", path=name, cure=_FORMATS)


def _read(text: str, name: str, tally: Tally) -> Iterator[Gloss]:
    source = Path(name).name.split(".")[0].strip("<>") or "table"
    if _JSON_LINES.match(text):
        for number, line in enumerate(_lines(text), 1):
            try:
                yield from _json_glosses(parse_json(line), source, tally) if line.strip() else ()
            except LexfusionError as error:
                raise error.at(name, number) from None
    elif _JSON_DOCUMENT.match(text):
        try:
            yield from _document_glosses(parse_json(text), source, tally)
        except LexfusionError as error:
            raise error.at(name) from None
    else:
        for entry in table_entries(_lines(text), name, source):
            yield from entry_glosses(entry, tally)


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _document_glosses(document: Any, source: str, tally: Tally) -> Iterator[Gloss]:
    for number, value in enumerate(document if isinstance(document, list) else [document], 1):
        try:
            yield from _json_glosses(value, source, tally)
        except LexfusionError as error:
            raise LexfusionError(f"entry {number}: {error.problem}", cure=error.cure) from None


def _json_glosses(value: Any, source: str, tally: Tally) -> Iterator[Gloss]:
    if is_moedict(value):
        yield from entry_glosses(moedict_entry(value), tally)
    elif not isinstance(value, dict):
        raise LexfusionError("an entry is not a JSON object", cure=_FORMATS)
    elif value.keys() >= {"word", "text", "source"}:
        yield gloss_from_json(value)  # ours: already split and simplified
    else:
        yield from entry_glosses(_plain_entry(value, source), tally)


def _plain_entry(value: dict[str, Any], source: str) -> Entry:
    """An object with a headword and its explanation, as in chinese-xinhua."""
    fields = {key.lower(): item for key, item in value.items()}
    word_key = next((key for key in fields if key in WORD_NAMES), None)
    gloss_key = next((key for key in fields if key in GLOSS_NAMES), None)
    if word_key is None or gloss_key is None:
        raise LexfusionError("an entry names no headword or no gloss", cure=_FORMATS)
    word, gloss = fields[word_key] or "", fields[gloss_key] or []
    definitions = gloss if isinstance(gloss, list) else [gloss]
    if not all(isinstance(text, str) for text in (word, *definitions)):
        raise LexfusionError(f'"{word_key}" or "{gloss_key}" is not text', cure="mend the entry")
    return Entry(word, definitions, "xinhua" if gloss_key == "explanation" else source)
