"""The experiments' results as tables, in per cent, beside the paper's."""

from corpus_tools.report.score_tables import is_empty, percent
from corpus_tools.report.tables import NO_FIGURE, Table, to_markdown
from corpus_tools.scoring import Result
from models.experiments import paper

_LEVEL_NAMES = ("Fusion", "Separation", "Fine-grained", "Triple")
_RATES = {"precision": "P", "recall": "R", "f1": "F"}


def result_tables(results: Result) -> list[Table]:
    variants = results["variants"]
    tables = [_triples(variants), _table_3(variants), _table_4(variants), _contrasts(results)]
    return [table for table in tables if table.rows]


def markdown(results: Result) -> str:
    sections = (f"## {t.title}\n\n{to_markdown(t)}\n{t.note}\n" for t in result_tables(results))
    return "\n".join(["# Experiments\n", *sections])


def _triples(variants: Result) -> Table:
    rows = [
        [
            name,
            percent(result["triple"]["precision"]),
            percent(result["triple"]["recall"]),
            _with_interval(result["triple"]),
            _with_interval(result["unseen"]["triples"]),
            _with_interval(result["paper_protocol"]["triple"]),
            f"{paper.triple_f(name):.1f}" if name in paper.TABLE_3 else NO_FIGURE,
        ]
        for name, result in variants.items()
    ]
    note = (
        "P, R and F are over all test paragraphs. F* is over those that hold a case, as in the "
        "paper, whose figures are from its own test set. Unseen triples are absent from train. "
        "In brackets: the 95% bootstrap interval, by document."
    )
    return Table("Triples", ("", "P", "R", "F", "Unseen F", "F*", "Paper F*"), rows, note)


def _table_3(variants: Result) -> Table:
    rows = []
    for name, result in variants.items():
        ours = result["paper_protocol"]
        rows.append([name, *(percent(ours[level][r]) for level in paper.LEVELS for r in _RATES)])
        if name in paper.TABLE_3:
            rows.append(["(paper)", *(f"{x:.1f}" for level in paper.TABLE_3[name] for x in level)])
    columns = ["", *(f"{level} {rate}" for level in _LEVEL_NAMES for rate in _RATES.values())]
    note = "Over the paragraphs that hold a case, as in the paper."
    return Table("Table 3: mentions, links and triples", columns, rows, note, _quoted(rows))


def _table_4(variants: Result) -> Table:
    rows = []
    for name, result in variants.items():
        cells = [result["paper_protocol"][group][key] for group, key in paper.TYPES.values()]
        rows.append([name, *map(_with_interval, cells)])
        if name in paper.TABLE_4:
            rows.append(["(paper)", *(f"{figure:.1f}" for figure in paper.TABLE_4[name])])
    rows.append(["Gold", *(f"{cell['gold']:,}" for cell in cells)])
    note = (
        "F over the paragraphs that hold a case. IV: the fusion word is in a training case. "
        "A: the character is borrowed from its word. AB: a triple with one that is not."
    )
    return Table("Table 4: types", ["", *paper.TYPES], rows, note, _quoted(rows))


def _contrasts(results: Result) -> Table:
    rows = [
        [
            test["question"],
            test["with"],
            test["without"],
            f"{100 * test['difference']:+.1f}{_interval(test)}",
            f"{test['p_value']:.3f}",
            f"{paper.triple_f(test['with']) - paper.triple_f(test['without']):+.1f}",
        ]
        for test in results["contrasts"]
    ]
    note = (
        "Triple F over all test paragraphs, with a paired permutation test by document. It allows "
        "for the choice of test documents, but not for the training seed or the number of tests."
    )
    return Table("What helps", ("", "With", "Without", "Gain in F", "p", "Paper"), rows, note)


def _with_interval(figures: Result) -> str:
    return NO_FIGURE if is_empty(figures) else percent(figures["f1"]) + _interval(figures)


def _interval(figures: Result) -> str:
    return f" ({' to '.join(map(percent, figures['interval']))})" if figures["interval"] else ""


def _quoted(rows: list[list[str]]) -> list[int]:
    return [number for number, row in enumerate(rows) if row[0] == "(paper)"]
