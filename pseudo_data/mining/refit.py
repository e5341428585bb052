"""Fits data/seed-ranker.onnx to the shipped verdicts. For maintainers, after the seeds change.

python -m pseudo_data.mining.refit CORPUS GLOSSES...
"""

import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from corpus_tools.files.atomic import write_bytes
from corpus_tools.files.places import shipped
from corpus_tools.progress import Tally
from corpus_tools.reserve import Reservation
from pseudo_data.mining.miner import SEED_RANKER, survey_files
from pseudo_data.mining.survey import Survey
from pseudo_data.seeds import Verdict
from pseudo_data.trees import Trees

# Only promising triples were reviewed. A sample of the rest stands in as wrong ones.
_UNREVIEWED_STRIDE = 8


def fit_ranker(survey: Survey) -> Trees:
    """Learn both with and without a corpus's evidence, as mining may have none."""
    rows, labels = zip(*_examples(survey), *_examples(survey.without_corpus()), strict=True)
    return Trees.fit(
        np.array(rows, np.float32),
        np.array(labels),
        rounds=150,
        learning_rate=0.1,
        num_leaves=24,
        min_data_in_leaf=40,
        feature_fraction=0.5,
    )


def _examples(survey: Survey) -> Iterator[tuple[list[float], bool]]:
    for words in survey.triples():
        if seed := survey.reviewed.get(words):
            yield survey.features(words), seed.verdict is Verdict.ACCEPTED
        elif (
            not survey.evidence(words).gloss
            and not zlib.crc32(str(words).encode()) % _UNREVIEWED_STRIDE
        ):
            yield survey.features(words), False


if __name__ == "__main__":
    corpus, *glosses = map(Path, sys.argv[1:])
    ranker = fit_ranker(survey_files(glosses, [corpus], Reservation(), None, Tally()))
    with write_bytes(shipped(SEED_RANKER)) as stream:
        stream.write(ranker.graph)
