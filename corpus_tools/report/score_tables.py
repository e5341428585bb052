"""Tables 3 and 4 and their companions, from the result of `evaluate`. Rates are in per cent."""

from collections.abc import Iterator, Mapping
from typing import Any

from corpus_tools.report.corpus_tables import GROUPINGS
from corpus_tools.report.tables import NO_FIGURE, Table
from corpus_tools.scoring import Result

Figures = Mapping[str, Any]

LEVEL_NAMES = {
    "triple": "Triple",
    "fine_grained": "Fine-grained",
    "fusion_mention": "Fusion mention",
    "separation_mention": "Separation mention",
}
SIGNIFICANT = 0.05

# F of the paper's best model, Joint GAT(word, HowNet), on its own test set.
_PAPER_F = {
    "Triple": "79.64",
    "Fine-grained": "80.30",
    "Fusion mention": "84.67",
    "Separation mention": "86.25",
    "IV AA": "94.7",
    "IV AB": "89.5",
    "OOV AA": "82.9",
    "OOV AB": "41.1",
    "Fine-grained A": "83.7",
    "Fine-grained B": "36.5",
}
_COLUMNS = ("", "P", "R", "F", "95% interval", "Gold")
_BOTH_PROTOCOLS = (
    "P, R and F are over all paragraphs. F* is over those that hold a case, the paper's protocol. "
    "Paper: its best model's F* on its own test set."
)
_UNSEEN_NAMES = {
    "triples": "Unseen triples",
    "triples_AB": "Unseen triples, AB",
    "fusion_words": "Unseen fusion words",
}


def score_tables(result: Result) -> list[Table]:
    tables = [_levels(result), _types(result), _harder_measures(result), _positions(result)]
    if result.keys() & GROUPINGS.keys():
        tables.insert(1, _groups(result))
    if "comparison" in result:
        tables.insert(1, _comparison(result))
    return tables


def percent(rate: float) -> str:
    return f"{100 * rate:.1f}"


def is_empty(figures: Figures) -> bool:
    return not (figures["gold"] or figures["predicted"])


def _f1(figures: Figures) -> str:
    return NO_FIGURE if is_empty(figures) else percent(figures["f1"])


def interval_text(bounds: list[float] | None) -> str:
    return " to ".join(map(percent, bounds)) if bounds else NO_FIGURE


def _row(name: str, figures: Figures) -> list[str]:
    return [
        name,
        percent(figures["precision"]) if figures["predicted"] else NO_FIGURE,
        percent(figures["recall"]) if figures["gold"] else NO_FIGURE,
        _f1(figures),
        interval_text(figures["interval"]),
        f"{figures['gold']:,}",
    ]


def _beside_paper(
    title: str, everywhere: dict[str, Figures], with_case: dict[str, Figures], note: str
) -> Table:
    rows = [
        [*_row(name, figures), _f1(with_case[name]), _PAPER_F.get(name, NO_FIGURE)]
        for name, figures in everywhere.items()
    ]
    return Table(title, (*_COLUMNS, "F*", "Paper"), rows, note)


def _levels(result: Result) -> Table:
    everywhere, with_case = (
        {name: section[level] for level, name in LEVEL_NAMES.items()}
        for section in (result, result["paper_protocol"])
    )
    return _beside_paper("Table 3: exact positions", everywhere, with_case, _BOTH_PROTOCOLS)


def _types(result: Result) -> Table:
    def by_name(section: Result) -> dict[str, Figures]:
        triples = section.get("by_vocabulary") or section["by_type"]
        named = {name.replace("_", " "): figures for name, figures in triples.items()}
        return named | {f"Fine-grained {name}": f for name, f in section["by_link_type"].items()}

    note = "A: the character is borrowed from its word. B: it is not. AB: a triple with any B. "
    if "by_vocabulary" in result:
        note += "IV: the fusion word is in a training case. OOV: it is not."
    else:
        note += "Give --train to tell seen words (IV) from unseen ones (OOV)."
    return _beside_paper("Table 4: types", by_name(result), by_name(result["paper_protocol"]), note)


def _harder_measures(result: Result) -> Table:
    macro = result["macro"]
    rows = [_row(_UNSEEN_NAMES[name], f) for name, f in result.get("unseen", {}).items()]
    rows.append(_row("Strict", result["strict"]))
    mean = percent(macro["f1"]) if macro["fusion_words"] else NO_FIGURE
    rows.append(["Macro", NO_FIGURE, NO_FIGURE, mean, NO_FIGURE, NO_FIGURE])
    note = (
        "Strict: a guess at a doubtful triple is wrong. "
        f"Macro: the mean F of {macro['fusion_words']:,} fusion words."
    )
    return Table("Harder measures of triples", _COLUMNS, rows, note)


def _positions(result: Result) -> Table:
    rows = [_row(name.capitalize(), figures) for name, figures in result["by_order"].items()]
    rows += [_row(f"Distance {name}", figures) for name, figures in result["by_distance"].items()]
    note = (
        "Forward: the fusion word follows both its words. "
        "Distance: the characters between those two words."
    )
    return Table("Triples by order and distance", _COLUMNS, rows, note)


def _group_rows(result: Result) -> Iterator[list[str]]:
    for grouping, label in GROUPINGS.items():
        for name, section in result.get(grouping, {}).items():
            yield [*_row(label.format(name), section["triple"]), f"{section['paragraphs']:,}"]


def _groups(result: Result) -> Table:
    note = (
        "Gold labels that began as a model's guesses (assisted) flatter it: trust the blind ones."
    )
    rows = list(_group_rows(result))
    return Table("Triples by how the gold was made", (*_COLUMNS, "Paragraphs"), rows, note)


def _comparison(result: Result) -> Table:
    test = result["comparison"]
    difference = [f"{100 * test['difference']:+.1f}", interval_text(test["interval"])]
    rows = [
        _row("This model", result["triple"]),
        _row("The other", result["against"]["triple"]),
        ["Difference", NO_FIGURE, NO_FIGURE, *difference, NO_FIGURE],
    ]
    verdict = "is unlikely to be" if test["p_value"] < SIGNIFICANT else "could be"
    note = f"Paired test by document: p = {test['p_value']:.4f}. The difference {verdict} chance."
    return Table("Triples of two models", _COLUMNS, rows, note)
