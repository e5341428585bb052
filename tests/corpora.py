"""Made-up corpora whose paragraphs are unlike each other."""

import random

from corpus_tools.records import dump
from tests.support import labelled


def filler(name, length=60):
    """Characters that no triple of `words` uses."""
    choices = random.Random(str(name))
    return "".join(chr(choices.randrange(0x6000, 0x9000)) for _ in range(length))


def reworded(text, changes=2):
    """A near-copy, with some of the last characters changed."""
    characters = list(text)
    for number in range(changes):
        characters[-5 - 7 * number] = "某"
    return "".join(characters)


def words(number, variant=0):
    one, other = chr(0x4E00 + 2 * number), chr(0x4E01 + 2 * number)
    return one + other, one + chr(0x5F00 + variant), other + "子"


def paragraph(name, *triples, **fields):
    """A record with a case for each of `triples`: a number, or a (number, variant)."""
    chosen = [words(*t) if isinstance(t, tuple) else words(t) for t in triples]
    opening = "".join(f"{first}{second}，{fusion}。" for fusion, first, second in chosen)
    return labelled(
        name, opening + filler(name), *("{}={}+{}".format(*w) for w in chosen), **fields
    )


def sound_corpus(size=12):
    """It passes every check, but for that of size when it is small."""
    origins = {"train": "distant", "dev": "model-labelled", "test": "annotators"}
    return {
        split: [paragraph(f"{split}-{n}", place * size + n, origin=origin) for n in range(size)]
        for place, (split, origin) in enumerate(origins.items())
    }


def write_corpus(corpus, folder):
    for split, records in corpus.items():
        dump(records, folder / f"{split}.jsonl")
    return folder
