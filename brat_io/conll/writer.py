"""Records to CoNLL."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from brat_io.conll.columns import ANTECEDENT, NO_LINK, OUTSIDE, QUANTITY, escape
from brat_io.drawing.names import FUSION, SEPARATION
from corpus_tools.files.atomic import write_text
from corpus_tools.files.text import StrPath
from corpus_tools.progress import Tally
from corpus_tools.records import ROLES, Record
from corpus_tools.records.schema import phrase_to_json, record_to_json, triple_to_json


def dump(records: Iterable[Record], path: StrPath, tally: Tally | None = None) -> int:
    """Write the records with a blank line after each, and return how many there were."""
    tally, count = Tally() if tally is None else tally, 0
    with write_text(path) as stream:
        for record in records:
            rows = zip(map(escape, record.text), _tags(record, tally), _links(record), strict=True)
            lines = [*_comments(record), *map("\t".join, rows), ""]
            stream.write("\n".join(lines) + "\n")
            count += 1
    return count


def _comments(record: Record) -> Iterator[str]:
    fields = _less(record_to_json(record), "text", "triples", "ellipses")
    if record.doc == record.id:
        del fields["doc"]
    if record.id.isprintable() and record.id == record.id.strip():
        yield f"# id = {fields.pop('id')}"
    comments = {"fields": fields}
    for number, triple in enumerate(record.triples, 1):
        comments[f"triple {number}"] = _less(triple_to_json(triple), *ROLES)
    for number, phrase in enumerate(record.ellipses, 1):
        comments[f"ellipsis {number}"] = _less(phrase_to_json(phrase), "span", "antecedent")
    for key, value in comments.items():
        if value:
            line = json.dumps(value, ensure_ascii=False)
            yield f"# {key} = {line if line.isprintable() else json.dumps(value)}"


def _less(fields: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key not in keys}


def _tags(record: Record, tally: Tally) -> list[str]:
    """A character has one tag, so of words that overlap the fusion word, or the first, wins."""
    words = dict.fromkeys((triple.fusion, FUSION) for triple in record.cases)
    words |= dict.fromkeys((span, SEPARATION) for t in record.cases for span in t.spans[1:])
    tags = [OUTSIDE] * len(record.text)
    for (start, end), label in words:
        if all(tag == OUTSIDE for tag in tags[start:end]):
            tags[start:end] = [f"B-{label}"] + [f"I-{label}"] * (end - start - 1)
        else:
            tally["overlapping words held by the link column alone"] += 1
    return tags


def _links(record: Record) -> list[str]:
    """Each character names its labels, so that no offset can fall out of step with the rows."""
    parts = [
        (f"{number}:{role}", span)
        for number, triple in enumerate(record.triples, 1)
        for role, span in zip(ROLES, triple.spans, strict=True)
    ]
    for number, phrase in enumerate(record.ellipses, 1):
        parts.append((f"{number}:{QUANTITY}", phrase.span))
        if phrase.antecedent:
            parts.append((f"{number}:{ANTECEDENT}", phrase.antecedent))
    links: list[list[str]] = [[] for _ in record.text]
    for link, span in parts:
        for position in range(*span):
            links[position].append(link)
    return ["|".join(here) or NO_LINK for here in links]
