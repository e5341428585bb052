"""Which charts the pages show: the kinds of cases, and the paper's Figure 5."""

import pandas as pd

from corpus_tools.report.charts import Chart, Value, columns, stacked_rows
from corpus_tools.report.score_tables import Figures, is_empty, percent
from corpus_tools.report.tables import NO_FIGURE
from corpus_tools.scoring import Result
from corpus_tools.scoring.categories import DISTANCES, ORDERS
from corpus_tools.statistics import distribution, frequent_triples

MOST_FREQUENT = 10

_TYPE = "A: both characters are borrowed from their words, as in 受访. B: not so, as in 降息."
_ORDER = "Forward: the fusion word follows both its words. Backward: it comes earlier."
_DISTANCE = "The characters between the two separation words."


def corpus_charts(cases: pd.DataFrame) -> list[Chart]:
    if cases.empty:
        return []
    frequent = frequent_triples(cases, MOST_FREQUENT)
    by_split = {str(split): list(counts) for split, counts in frequent.items()}
    return [
        _shares("Type", _TYPE, distribution(cases, "type", ["A", "B"])),
        _shares("Order", _ORDER, distribution(cases, "order", ORDERS)),
        _shares("Distance", _DISTANCE, distribution(cases, "distance", list(DISTANCES))),
        stacked_rows("Most frequent triples, in cases", "", list(frequent.index), by_split),
    ]


def figure_5(result: Result) -> list[Chart]:
    models = {"this model": result}
    if "against" in result:
        models["the other"] = result["against"]
    panels = (
        ("by_order", "Figure 5(a): triple F by order", _ORDER),
        ("by_distance", "Figure 5(b): triple F by distance", _DISTANCE),
    )
    return [
        columns(
            title,
            f"{note} Whiskers are 95% intervals.",
            [f"{name} (n={figures['gold']:,})" for name, figures in result[key].items()],
            {name: list(map(_f1_value, scores[key].values())) for name, scores in models.items()},
        )
        for key, title, note in panels
    ]


def _shares(subject: str, note: str, counts: pd.DataFrame) -> Chart:
    series = {}
    for split, cases in counts.items():
        shares = zip(cases, cases / cases.sum(), strict=True)
        series[str(split)] = [Value(s, f"{100 * s:.0f}", f"{n:,} in {split}") for n, s in shares]
    return columns(f"{subject}, in % of each split's cases", note, list(counts.index), series)


def _f1_value(figures: Figures) -> Value:
    label = NO_FIGURE if is_empty(figures) else percent(figures["f1"])
    hint = "{hits:,} right of {predicted:,} predicted; {gold:,} gold".format_map(figures)
    return Value(figures["f1"], label, hint, figures["interval"])
