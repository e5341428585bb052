"""The table of what each seed labelled and, given gold, how often it was right."""

from collections import Counter
from collections.abc import Iterable

from corpus_tools.files.tables import write_table
from corpus_tools.files.text import StrPath
from corpus_tools.records import ROLES, Record, Words
from pseudo_data.labelling.labeller import Labeller
from pseudo_data.labelling.selection import Selection

Judged = Counter[tuple[Words, bool]]


def judge_seeds(labeller: Labeller, gold: Iterable[Record]) -> Judged:
    """Count each seed's right and wrong labels. One on a doubtful triple is neither."""
    judged = Judged()
    for record in gold:
        cases = {triple.spans for triple in record.cases}
        doubtful = {triple.spans for triple in record.triples} - cases
        for triple in labeller.triples(record.text):
            if triple.spans not in doubtful:
                judged[triple.words(record.text), triple.spans in cases] += 1
    return judged


def write_coverage(
    path: StrPath, seeds: Iterable[Words], selection: Selection, judged: Judged | None
) -> None:
    columns = [*ROLES, "cases", "paragraphs", "written"]
    if judged is not None:
        columns += ["right", "wrong", "precision"]

    def row(words: Words) -> dict[str, object]:
        right, wrong = (judged[words, True], judged[words, False]) if judged else (0, 0)
        return words._asdict() | {
            "cases": selection.cases[words],
            "paragraphs": selection.paragraphs[words],
            "written": selection.written[words],
            "right": right,
            "wrong": wrong,
            "precision": round(right / (right + wrong), 3) if right + wrong else None,
        }

    ordered = sorted(seeds, key=lambda words: (-selection.cases[words], words))
    write_table(path, columns, map(row, ordered))
