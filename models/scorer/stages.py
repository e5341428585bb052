"""The stages of the scorer's training. Each hears only held-out opinions of the last."""

import copy
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from corpus_tools.errors import LexfusionError
from corpus_tools.progress import track
from models.scorer.examples import CASE, DOUBTFUL, FOLDS, Examples
from models.scorer.network import FACTS, Comparer, Judge, Network
from models.scorer.reading import Read, read_words
from models.scorer.settings import ScorerSettings
from models.training import Curve, Schedule, Task, fit
from pseudo_data.candidates.finder import CandidateFinder, words_at

_SEEDS_AT_ONCE = 4000
# Most mined triples are plainly wrong, and half of those teach as much as all.
_PLAINLY_WRONG = 0.3


def learn_prior(
    prior: Comparer,
    finder: CandidateFinder,
    examples: Examples,
    read: Read,
    settings: ScorerSettings,
) -> None:
    """From the reviewed seeds, less the training triples, whose verdicts it must not know."""
    knowledge = finder.knowledge
    seen = {words_at(spans, choice.text) for choice in examples.choices for spans in choice.spans}
    triples = [
        words
        for words, belief in knowledge.beliefs.items()
        if words not in seen and (belief > _PLAINLY_WRONG or zlib.crc32(str(words).encode()) % 2)
    ]
    if not triples:
        raise LexfusionError("no reviewed seed is left to learn from", cure="name a larger table")
    starts = track(range(0, len(triples), _SEEDS_AT_ONCE), "reading seeds")
    vectors = torch.cat([read_words(triples[at : at + _SEEDS_AT_ONCE], read) for at in starts])
    facts = torch.tensor([finder.word_features(words)[FACTS] for words in triples])
    beliefs = torch.tensor([knowledge.beliefs[words] for words in triples])
    prior.scale.adapt(facts)
    schedule = Schedule(
        settings.prior_epochs, batch_size=256, learning_rate=2e-3, seed=settings.seed
    )
    _learn_rows(prior, vectors, facts, beliefs, range(len(triples)), schedule)


def tune_comparers(network: Network, examples: Examples, seed: int) -> Tensor:
    """Tune `words` and `clauses` from the prior. Returns held-out opinions [candidates, 2]."""
    table, targets = examples.table, (examples.answers == CASE).float()
    facts = table.features[:, FACTS]
    schedule = Schedule(epochs=3, batch_size=64, learning_rate=5e-4, seed=seed)

    def tuned(vectors: Tensor, rows: Tensor) -> Comparer:
        comparer = copy.deepcopy(network.prior)
        sure = rows[examples.answers[rows] != DOUBTFUL].tolist()
        _learn_rows(comparer, vectors, facts, targets, sure, schedule)
        return comparer

    opinions = torch.zeros(len(targets), 2)
    for column, vectors in enumerate((table.words, table.clauses)):
        for fold in track(range(FOLDS), "comparers"):
            held = examples.rows(examples.folds == fold)
            comparer = tuned(vectors, examples.rows(examples.folds != fold))
            with torch.no_grad():
                opinions[held, column] = comparer(vectors[held], facts[held])
    network.words = tuned(table.words, torch.arange(len(targets)))
    network.clauses = tuned(table.clauses, torch.arange(len(targets)))
    return opinions


def held_out_judgement(examples: Examples, opinions: Tensor, schedule: Schedule) -> Tensor:
    """Logits [candidates], each from a judge that did not see its document."""
    logits = torch.zeros(len(opinions))
    for fold in track(range(FOLDS), "judges"):
        judge, held = Judge(opinions.shape[1]), examples.rows(examples.folds == fold)
        others = (examples.folds != fold).nonzero()[:, 0].tolist()
        learn_judge(judge, examples, opinions, others, schedule)
        with torch.no_grad():
            logits[held] = judge(opinions[held])
    return logits


def learn_judge(
    judge: Judge, examples: Examples, opinions: Tensor, chosen: Sequence[int], schedule: Schedule
) -> Curve:
    judge.scale.adapt(opinions)

    def loss(batch: list[int]) -> Tensor:
        return examples.loss(batch, judge.each(opinions[examples.rows(batch)]))

    return _learn(judge, chosen, loss, schedule)


def _learn_rows(
    comparer: Comparer,
    vectors: Tensor,
    facts: Tensor,
    targets: Tensor,
    rows: Sequence[int],
    schedule: Schedule,
) -> None:
    def loss(batch: list[int]) -> Tensor:
        logits = comparer(vectors[batch], facts[batch])
        return binary_cross_entropy_with_logits(logits, targets[batch])

    _learn(comparer, rows, loss, replace(schedule, weight_decay=0.05))


def _learn(
    model: nn.Module, items: Sequence[int], loss: Callable[[list[int]], Tensor], schedule: Schedule
) -> Curve:
    return fit(Task(model, items, [1] * len(items), loss), schedule, quiet=True)
