"""Training choices, shortlisted as unseen text would be, with their right answers."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from corpus_tools.errors import LexfusionError
from corpus_tools.progress import track
from corpus_tools.records import Record, Spans, Triple
from corpus_tools.scoring import Score, score_triples
from models.scorer.model import decide
from models.scorer.reading import Read
from models.scorer.shortlist import Choice, shortlist
from models.scorer.table import IMPOSSIBLE, Table, log_chances, slots, tabulate
from pseudo_data.candidates.expansions import Expansions
from pseudo_data.candidates.finder import CandidateFinder, Candidates
from pseudo_data.labelling.index import SeedIndex
from pseudo_data.seeds import Seed
from pseudo_data.synonyms import Synonyms
from pseudo_data.trees import Trees

FOLDS = 4
CASE, NO_CASE, DOUBTFUL = 1, 0, -1


def fold_of(record: Record) -> int:
    return zlib.crc32(record.doc.encode()) % FOLDS


def answers(record: Record, candidates: Sequence[Spans]) -> list[int]:
    gold = {triple.spans: DOUBTFUL for triple in record.triples}
    gold |= {triple.spans: CASE for triple in record.cases}
    return [gold.get(spans, NO_CASE) for spans in candidates]


@dataclass(frozen=True)
class Examples:
    """`slots` is [choices, MAX_RIVALS], `answers` [candidates], and `folds` [choices]."""

    records: Sequence[Record]
    choices: Sequence[Choice]
    table: Table
    slots: Tensor
    answers: Tensor
    folds: Tensor

    @classmethod
    def of(cls, records: Sequence[Record], choices: Sequence[Choice], read: Read) -> "Examples":
        labels = [a for choice in choices for a in answers(records[choice.paragraph], choice.spans)]
        if CASE not in labels:
            raise too_few_cases()
        folds = torch.tensor([fold_of(records[choice.paragraph]) for choice in choices])
        table = tabulate(choices, read)
        return cls(records, choices, table, slots(choices), torch.tensor(labels), folds)

    def rows(self, chosen: Tensor | Sequence[int]) -> Tensor:
        """The table's rows for these choices."""
        grid = self.slots[torch.as_tensor(chosen)]
        return grid[grid >= 0]

    def loss(self, chosen: Sequence[int], logits: Tensor) -> Tensor:
        """Logits are [..., rows]. Without a case, a doubtful pair is as right as no fusion."""
        grid = self.slots[torch.as_tensor(chosen)]
        given = self.answers[grid].masked_fill(grid < 0, NO_CASE)
        has_case = (given == CASE).any(1, keepdim=True)
        right = torch.cat([~has_case, torch.where(has_case, given == CASE, given == DOUBTFUL)], 1)
        return -log_chances(logits, grid >= 0).masked_fill(~right, IMPOSSIBLE).logsumexp(-1).mean()

    def score(self, logits: Tensor, thresholds: Sequence[float]) -> list[Score]:
        """Over all the records, so that cases which never reached a shortlist count as missed."""
        decided = list(zip(self.choices, decide(self.choices, logits), strict=True))
        gold = [replace(record, id=str(index)) for index, record in enumerate(self.records)]
        scores = []
        for threshold in thresholds:
            found: list[list[Triple]] = [[] for _ in gold]
            for choice, triple in decided:
                if (triple.score or 0.0) >= threshold:
                    found[choice.paragraph].append(triple)
            predicted = (
                replace(r, triples=triples) for r, triples in zip(gold, found, strict=True)
            )
            scores.append(score_triples(gold, predicted))
        return scores


def too_few_cases() -> LexfusionError:
    return LexfusionError(
        "too few of the training cases are among the scorer's candidates",
        cure="label more paragraphs, or train the preset quick",
    )


def fit_filter(
    records: Sequence[Record],
    synonyms: Synonyms,
    seeds: Sequence[Seed],
    expansions: Expansions,
    least: float,
) -> tuple[Trees, list[Choice]]:
    """The filter, and each paragraph's shortlist from a filter that has not seen its document."""
    found = _find_as_if_new(records, synonyms, seeds, expansions)
    stretches = [(record, c) for record, each in zip(records, found, strict=True) for c in each]
    labels = np.array([a for record, c in stretches for a in answers(record, c.spans)])
    folds = np.array([fold_of(record) for record, c in stretches for _ in c.spans])
    if len(set(folds[labels == CASE])) < 2:
        raise too_few_cases()
    features = np.concatenate([candidates.features for _, candidates in stretches])

    def fit(left_out: int | None) -> Trees:
        rows = (folds != left_out) & (labels != DOUBTFUL)
        return Trees.fit(
            features[rows],
            labels[rows] == CASE,
            rounds=200,
            learning_rate=0.06,
            num_leaves=16,
            min_data_in_leaf=30,
            feature_fraction=0.3,
            lambda_l2=5,
        )

    filters = [fit(fold) for fold in track(range(FOLDS), "filters")]
    choices = [
        choice
        for index, (record, each) in enumerate(zip(records, found, strict=True))
        for choice in shortlist(index, record.text, each, filters[fold_of(record)], least)
    ]
    return fit(None), choices


def _find_as_if_new(
    records: Sequence[Record], synonyms: Synonyms, seeds: Sequence[Seed], expansions: Expansions
) -> list[list[Candidates]]:
    """Hide the seeds that were mined from the paragraph itself, which new text would not have."""
    rare = SeedIndex(seed.words for seed in seeds if _owes_itself_to_one_document(seed))
    found: list[list[Candidates]] = [[] for _ in records]
    for fold in track(range(FOLDS), "candidates"):
        members = [index for index, record in enumerate(records) if fold_of(record) == fold]
        hidden = {words for index in members for words in rare.present(records[index].text)}
        known = (seed for seed in seeds if seed.words not in hidden)
        finder = CandidateFinder(synonyms, known, expansions)
        for index in members:
            found[index] = list(finder.find(records[index].text))
    return found


def _owes_itself_to_one_document(seed: Seed) -> bool:
    """A third of such seeds stay, for those that glosses or other paragraphs would have given."""
    from_gold = "fusion-train" in seed.sources
    return seed.documents == 1 and (from_gold or zlib.crc32(str(seed.words).encode()) % 3 > 0)
