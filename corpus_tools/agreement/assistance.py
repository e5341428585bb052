"""What each annotator did with the model's guesses, which a pull keeps in `prefilled`."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from corpus_tools.agreement.readings import Paragraph
from corpus_tools.errors import LexfusionError
from corpus_tools.records import Record
from corpus_tools.records.schema import triple_from_json

COUNTS = ("paragraphs", "untouched", "guesses", "accepted", "changed", "removed", "added")


def measure_assistance(paragraphs: Iterable[Paragraph]) -> dict[str, dict[str, int]]:
    """`untouched` counts paragraphs; the counts from `guesses` on are triples."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for paragraph in paragraphs:
        for annotator, reading in paragraph.readings.items():
            if isinstance(reading.extra.get("prefilled"), list):
                totals[annotator].update(_edits(reading))
    return {name: {key: totals[name][key] for key in COUNTS} for name in sorted(totals)}


def _edits(reading: Record) -> dict[str, int]:
    """A guess is changed where its fusion word stays, with another pair or with a doubt."""
    try:
        guesses = {triple_from_json(t, reading.text).spans for t in reading.extra["prefilled"]}
    except LexfusionError as error:
        raise LexfusionError(
            f'in "prefilled" of paragraph {reading.id!r}, {error.problem}', cure="pull it again"
        ) from None
    accepted = guesses & {triple.spans for triple in reading.cases}
    gone = Counter(fusion for fusion, _, _ in guesses - accepted)
    new = Counter(triple.fusion for triple in reading.triples if triple.spans not in accepted)
    return {
        "paragraphs": 1,
        "untouched": not gone and not new,
        "guesses": len(guesses),
        "accepted": len(accepted),
        "changed": (gone & new).total(),
        "removed": (gone - new).total(),
        "added": (new - gone).total(),
    }
