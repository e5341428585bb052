"""The corpus report and the score report: each one page that loads nothing from elsewhere."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from corpus_tools.records import Record
from corpus_tools.report.arcs import Layout, lay_out
from corpus_tools.report.corpus_tables import table_2
from corpus_tools.report.figures import corpus_charts, figure_5
from corpus_tools.report.pages import render
from corpus_tools.report.score_tables import percent, score_tables
from corpus_tools.scoring import Result
from corpus_tools.scoring.categories import order_of
from corpus_tools.statistics import case_frame, corpus_statistics

EXAMPLES = 4  # one for each pairing of type and order
_HANDY_LENGTH = 70


def corpus_report(
    corpus: Mapping[str, Sequence[Record]],
    manifest: Mapping[str, Any],
    scores: Result | None = None,
) -> str:
    """`manifest` is empty for a bare folder. `scores` is an evaluation on the test split."""
    statistics = corpus_statistics(corpus)
    tiles = [(f"{figures['cases']:,}", f"cases in {name}") for name, figures in statistics.items()]
    tiles.append((f"{statistics['test']['new_cases']:,}", "test cases new to train"))
    if scores:
        tiles.append((percent(scores["triple"]["f1"]), "triple F on test"))
    settings = manifest.get("settings")
    return render(
        "corpus.html",
        title="Corpus report",
        tiles=tiles,
        table=table_2(statistics, beside_paper=True),
        settings=settings if isinstance(settings, dict) else {},
        charts=corpus_charts(case_frame(corpus)),
        scores=_score_section(scores) if scores else None,
        examples={name: _examples(records) for name, records in corpus.items()},
    )


def score_report(result: Result) -> str:
    triple = result["triple"]
    tiles = [
        (percent(triple["f1"]), "triple F"),
        (percent(triple["precision"]), "precision"),
        (percent(triple["recall"]), "recall"),
        (f"{triple['gold']:,}", "gold cases"),
    ]
    return render("scores.html", title="Scores", tiles=tiles, scores=_score_section(result))


def _score_section(result: Result) -> dict[str, Any]:
    return {"result": result, "tables": score_tables(result), "charts": figure_5(result)}


def _examples(records: Sequence[Record]) -> list[tuple[Record, Layout]]:
    """Short paragraphs with different fusion words, of as many kinds as the split has."""
    by_word: dict[str, Record] = {}
    with_case = (record for record in records if record.cases)
    for record in sorted(with_case, key=lambda r: (abs(len(r.text) - _HANDY_LENGTH), r.id)):
        by_word.setdefault(record.cases[0].fusion.of(record.text), record)
    by_kind: dict[tuple[str, str], Record] = {}
    for record in by_word.values():
        case = record.cases[0]
        by_kind.setdefault((case.words(record.text).type, order_of(case)), record)
    chosen = list({r.id: r for r in (*by_kind.values(), *by_word.values())}.values())[:EXAMPLES]
    cases_only = (replace(record, triples=record.cases) for record in chosen)
    return [(record, lay_out(record)) for record in cases_only]
