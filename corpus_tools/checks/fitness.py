"""The checks that warn: the scores are right, but may say less than they seem to."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from corpus_tools.checks.findings import Finding, Splits, Status, finding
from corpus_tools.records import UNREVIEWED, Record
from corpus_tools.records.fields import is_augmented
from corpus_tools.splits.units import Unit, ellipsis_units, triple_units

MOST_DOMINANCE = 0.5
LEAST_NEW = 0.2  # of the paper's cases, 54% were new in test and 4% in dev
WIDEST_MARGIN = 0.05
_Z = 1.96
_ENOUGH_CASES = math.ceil((_Z / 2 / WIDEST_MARGIN) ** 2)


@dataclass(frozen=True)
class Task:
    """`few` of the classes that `class_of` gives should not hold most of a split's cases."""

    name: str
    units: Callable[[Record], list[Unit]]
    class_of: Callable[[Unit], str]
    few: int
    the_few: str

    def cases(self, records: Sequence[Record]) -> list[Unit]:
        return [unit for record in records for unit in self.units(record)]


FUSION = Task("fusion", triple_units, str, 5, "the five commonest triples")
ELLIPSIS = Task("ellipsis", ellipsis_units, lambda unit: unit[1], 1, "the commonest concept")


def tasks_of(corpus: Splits) -> list[Task]:
    """The tasks for which the corpus has labels. One with none is an empty fusion corpus."""
    records = [record for split in corpus.values() for record in split]
    has = {FUSION: any(r.triples for r in records), ELLIPSIS: any(r.ellipses for r in records)}
    return [task for task, present in has.items() if present] or [FUSION]


def doubtful(corpus: Splits) -> Finding:
    undecided = (
        f"{split} {record.id}: {triple.words(record.text)}"
        for split in reversed(list(corpus))
        for record in corpus[split]
        for triple in record.triples
        if triple.doubtful and not record.extra.get("adjudicated_by")
    )
    cure = "they are neither hits nor misses: have a reviewer decide (`lexfusion adjudicate`)"
    return finding("doubtful", Status.WARN, undecided, "undecided doubtful triples", cure)


def guessed_labels(corpus: Splits) -> Finding:
    guessed = (
        f"test {record.id}: {record.origin}"
        for record in corpus["test"]
        if record.origin in UNREVIEWED
    )
    what = "test paragraphs with distant or predicted labels"
    cure = "a score on them is agreement with the labeller: give `split` gold with --test"
    return finding("test-labels", Status.WARN, guessed, what, cure)


def augmented(corpus: Splits) -> Finding:
    made = (
        f"{split} {r.id}" for split in ("dev", "test") for r in corpus[split] if is_augmented(r)
    )
    cure = "measure on real text: `lexfusion split` keeps them to train"
    return finding("augmented", Status.WARN, made, "augmented copies outside train", cure)


def of_task(corpus: Splits, task: Task) -> Iterator[Finding]:
    cases = {split: task.cases(records) for split, records in corpus.items()}
    yield _dominance(cases, task)
    yield _novelty(cases, task)
    yield _size(cases, task)


def _dominance(cases: dict[str, list[Unit]], task: Task) -> Finding:
    shares, examples = [], []
    for split, units in cases.items():
        common = Counter(map(task.class_of, units)).most_common(task.few)
        if units:
            share = sum(count for _, count in common) / len(units)
            shares.append(f"{share:.0%} of {split}")
            if share > MOST_DOMINANCE:
                examples.append(f"{split}: " + ", ".join(f"{name} ({n:,})" for name, n in common))
    summary = f"cases of {task.the_few}: {', '.join(shares) or 'none'}"
    cure = "label more varied paragraphs, and report the macro F too"
    return _warning_if(examples, f"{task.name}-dominance", summary, cure)


def _novelty(cases: dict[str, list[Unit]], task: Task) -> Finding:
    known, total = set(cases["train"]), len(cases["test"])
    seen = Counter(unit for unit in cases["test"] if unit in known)
    new = total - seen.total()
    examples = [f"{' '.join(unit)}: in train, and {n:,} in test" for unit, n in seen.most_common()]
    return _warning_if(
        examples if new < LEAST_NEW * total else [],
        f"{task.name}-novelty",
        f"test cases that are new, absent from train: {new:,} of {total:,}",
        "to measure more than memory, use `lexfusion split --disjoint triple`",
    )


def _size(cases: dict[str, list[Unit]], task: Task) -> Finding:
    """The margin is that of a proportion near one half, over independent cases."""
    counts = {split: len(units) for split, units in cases.items()}
    examples = [f"{split} has no case" for split, count in counts.items() if not count]
    examples += [
        f"{split} is too small: a score on it may be off by {_Z / 2 / math.sqrt(count):.2f}"
        for split, count in counts.items()
        if split != "train" and 0 < count < _ENOUGH_CASES
    ]
    summary = "cases: " + ", ".join(f"{count:,} in {split}" for split, count in counts.items())
    cure = f"to tell models apart, dev and test need {_ENOUGH_CASES} cases each (±{WIDEST_MARGIN})"
    return _warning_if(examples, f"{task.name}-size", summary, cure)


def _warning_if(examples: list[str], name: str, summary: str, cure: str) -> Finding:
    if examples:
        return Finding(name, Status.WARN, summary, cure, examples)
    return Finding(name, Status.PASS, summary)
