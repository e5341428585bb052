"""One sense of one word, and the JSONL that holds a sense a line."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from corpus_tools.errors import LexfusionError
from corpus_tools.files.atomic import write_text
from corpus_tools.files.text import StrPath
from corpus_tools.progress import Tally


@dataclass(frozen=True, slots=True)
class Gloss:
    """In simplified script. `words` is the lexicon's own cut of `text`, where it has one."""

    word: str
    text: str
    source: str
    words: tuple[str, ...] = field(default=(), compare=False)


def gloss_to_json(gloss: Gloss) -> dict[str, Any]:
    value = {"word": gloss.word, "text": gloss.text, "source": gloss.source}
    return value | {"words": list(gloss.words)} if gloss.words else value


def gloss_from_json(value: dict[str, Any]) -> Gloss:
    for key in ("word", "text", "source"):
        if not isinstance(value.get(key), str) or not value[key].strip():
            raise LexfusionError(f'"{key}" is missing, empty or not a string', cure="mend the line")
    words = value.get("words") or []
    is_cut = isinstance(words, list) and all(isinstance(word, str) for word in words)
    if not is_cut or (words and "".join(words) != value["text"]):
        raise LexfusionError('"words" does not spell "text"', cure="mend it, or leave it out")
    return Gloss(value["word"].strip(), value["text"], value["source"], tuple(words))


def dump_glosses(glosses: Iterable[Gloss], path: StrPath) -> int:
    """Write the glosses, whole or not at all, and return how many there were."""
    count = 0
    with write_text(path) as stream:
        for gloss in glosses:
            stream.write(json.dumps(gloss_to_json(gloss), ensure_ascii=False) + "\n")
            count += 1
    return count


def drop_repeats(glosses: Iterable[Gloss], tally: Tally) -> Iterator[Gloss]:
    """Keep the first of each (word, text), and count what is kept and dropped."""
    seen = set()
    for gloss in glosses:
        if (gloss.word, gloss.text) in seen:
            tally["repeated senses dropped"] += 1
        else:
            seen.add((gloss.word, gloss.text))
            tally["glosses"] += 1
            yield gloss
