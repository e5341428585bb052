"""Table 2, from the result of `corpus_statistics`."""

from collections.abc import Iterator, Mapping
from typing import Any

from corpus_tools.report.tables import NO_FIGURE, Table

Statistics = Mapping[str, Mapping[str, Any]]

GROUPINGS = {"by_condition": "{}", "by_choice": "chosen by {}"}
COLUMNS = (
    *("Split", "#Case", "#U.Triple", "#A.Length", "#N.Case", "#N.U.Triple"),
    *("Paragraphs", "Labels"),
)
PAPER_TABLE_2 = {
    "train": (7400, 1531, 106, None, None),
    "dev": (2213, 1001, 105, 94, 77),
    "test": (7271, 1661, 91, 3959, 957),
}
_NOTE = (
    "A case is a triple at its positions. U.: unique by its three words. N.: new, absent from "
    "train. A.Length: the average characters of a paragraph that holds a case."
)


def table_2(statistics: Statistics, *, beside_paper: bool = False, separator: str = ",") -> Table:
    """`separator` stands between thousands."""
    rows: list[list[str]] = []
    quoted = []
    for split, figures in statistics.items():
        for name, part in _parts(split, figures):
            numbers = _cells(_numbers(part, is_train=split == "train"), separator)
            rows.append([name, *numbers, _origins(part["origins"])])
        if beside_paper:
            quoted.append(len(rows))
            numbers = _cells((*PAPER_TABLE_2[split], None), separator)
            rows.append(["the paper's", *numbers, "annotators" if split == "test" else "distant"])
    return Table("Table 2: the corpus", COLUMNS, rows, _NOTE, quoted)


def _parts(split: str, figures: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    yield split, figures
    for grouping, label in GROUPINGS.items():
        for name, part in figures.get(grouping, {}).items():
            yield f"{split}, {label.format(name)}", part


def _numbers(figures: Mapping[str, Any], *, is_train: bool) -> tuple[float | None, ...]:
    return (
        figures["cases"],
        figures["unique_triples"],
        figures["average_length"] or None,
        None if is_train else figures["new_cases"],
        None if is_train else figures["new_unique_triples"],
        figures["paragraphs"],
    )


def _cells(numbers: tuple[float | None, ...], separator: str) -> list[str]:
    return [
        NO_FIGURE if n is None else f"{n:{separator}.{1 if isinstance(n, float) else 0}f}"
        for n in numbers
    ]


def _origins(origins: Mapping[str, int]) -> str:
    if len(origins) == 1:
        return next(iter(origins))
    return "; ".join(f"{origin} {count}" for origin, count in origins.items()) or NO_FIGURE
