"""A corpus as a data frame, a case a row."""

from collections.abc import Mapping, Sequence

import pandas as pd

from corpus_tools.records import Record
from corpus_tools.scoring.categories import distance_of, order_of

WORDS = ["fusion", "first", "second"]


def case_frame(corpus: Mapping[str, Sequence[Record]]) -> pd.DataFrame:
    """Doubtful triples are left out, and a triple listed twice at one place is one case."""
    rows = [
        (split, record.id, *words, words.type, order_of(triple), distance_of(triple))
        for split, records in corpus.items()
        for record in records
        for triple in {triple.spans: triple for triple in record.cases}.values()
        for words in [triple.words(record.text)]
    ]
    return pd.DataFrame(rows, columns=["split", "id", *WORDS, "type", "order", "distance"])


def distribution(cases: pd.DataFrame, column: str, values: Sequence[str]) -> pd.DataFrame:
    """Cases for each of `values` (rows) in each split that has any (columns)."""
    counts = pd.crosstab(cases[column], cases["split"])
    return counts.reindex(index=list(values), columns=cases["split"].unique(), fill_value=0)


def frequent_triples(cases: pd.DataFrame, most: int) -> pd.DataFrame:
    """Cases of the commonest unique triples (rows) in each split (columns)."""
    named = cases.assign(triple=cases["fusion"] + " = " + cases["first"] + " + " + cases["second"])
    totals = named["triple"].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    return distribution(named, "triple", list(totals.index[:most]))
