"""Training the scorer: from nothing in stages, or on from a saved one."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from corpus_tools.errors import LexfusionError
from corpus_tools.progress import Tally, log
from corpus_tools.records import UNREVIEWED, Record
from corpus_tools.scoring import Score
from models.encoder import FeatureCache, load_encoder
from models.encoder.frozen import FrozenEncoder
from models.folder import ModelFolder, refuse_own_encoder
from models.saved import refuse_changes
from models.scorer.examples import CASE, Examples, answers, fit_filter
from models.scorer.model import Scorer
from models.scorer.network import Network
from models.scorer.settings import PRESETS, STRUCTURE, ScorerSettings
from models.scorer.stages import held_out_judgement, learn_judge, learn_prior, tune_comparers
from models.scorer.storage import load_scorer, save_scorer, saved_settings
from models.training import Curve, Task, TrainingJob, fit, override
from pseudo_data.candidates.expansions import Expansions
from pseudo_data.lexicon.default import iter_default_glosses
from pseudo_data.seeds import add_accepted, load_seeds
from pseudo_data.synonyms import load_synonyms

__all__ = ["PRESETS", "train"]

THRESHOLDS = [step / 40 for step in range(4, 33)]
# A trained scorer only needs nudging, and a few corrections must not wash out what it knows.
_GOING_ON = {"epochs": 4, "learning_rate": 1e-4, "batch_size": 32}


@dataclass(frozen=True)
class Trained:
    """`opinions` [candidates, opinions] and `logits` [candidates] are held-out ones."""

    model: Scorer
    curve: Curve
    examples: Examples
    opinions: Tensor
    logits: Tensor


def train(job: TrainingJob) -> Tally:
    if job.options.get("fine_tune"):
        raise LexfusionError("the scorer reads a frozen BERT", cure="leave out --fine-tune")
    job = replace(job, options={k: v for k, v in job.options.items() if k != "fine_tune"})
    tally = Tally({"paragraphs": len(job.train), "cases": sum(len(r.cases) for r in job.train)})
    fields = {"preset": "scorer", "started_from": job.start and job.start.name, "trained_on": tally}
    if job.start:
        model, curve = _go_on(job, job.start)
        save_scorer(model, job.output, fields, curve)
        return tally + Tally(epochs=len(curve))
    settings = job.settings(ScorerSettings())
    refuse_own_encoder(job.output, str(Path(settings.encoder).expanduser().resolve()))
    trained = train_from_nothing(job.train, settings, job.device)
    threshold, score = best_threshold(trained.examples, trained.logits, settings.threshold)
    log.info("held-out F on train is %.3f, at the threshold %.3f", score.f1, threshold)
    trained.model.settings = replace(settings, threshold=threshold)
    held_out = {name: round(getattr(score, name), 4) for name in ("precision", "recall", "f1")}
    save_scorer(trained.model, job.output, fields | {"held_out": held_out}, trained.curve)
    return tally + Tally(epochs=len(trained.curve))


def train_from_nothing(records: list[Record], settings: ScorerSettings, device: str) -> Trained:
    """BERT's readings are cached, so a killed run soon comes back to where it was."""
    encoder = FrozenEncoder(load_encoder(settings.encoder, layers=settings.layers, device=device))
    read = FeatureCache(encoder).read
    seeds = [seed for seed in load_seeds(settings.seeds or None) if seed.verdict]
    synonyms = load_synonyms(iter_default_glosses())
    expansions = Expansions.load()
    trees, choices = fit_filter(records, synonyms, seeds, expansions, settings.filter_threshold)
    examples = Examples.of(records, choices, read)
    torch.manual_seed(settings.seed)
    network = Network(encoder.size, settings.width, settings.dropout)
    model = Scorer(settings, synonyms, seeds, expansions, trees, encoder, network)
    learn_prior(network.prior, model.finder, examples, read, settings)
    tuned = tune_comparers(network, examples, settings.seed)
    with torch.no_grad():
        opinions = network.opinions(examples.table, tuned)
    logits = held_out_judgement(examples, opinions, settings)
    curve = learn_judge(network.judge, examples, opinions, range(len(choices)), settings)
    return Trained(model, curve, examples, opinions, logits)


def best_threshold(examples: Examples, logits: Tensor, given: float = 0) -> tuple[float, Score]:
    """The threshold with the best F around it: F at any single one is too noisy to choose by."""
    thresholds = [given] if given else THRESHOLDS
    scores = examples.score(logits, thresholds)

    def around(index: int) -> float:
        near = scores[max(index - 2, 0) : index + 3]
        return sum(score.f1 for score in near) / len(near)

    best = max(range(len(scores)), key=around)
    return thresholds[best], scores[best]


def _go_on(job: TrainingJob, start: ModelFolder) -> tuple[Scorer, Curve]:
    saved = saved_settings(start)
    settings = job.settings(override(saved, _GOING_ON))
    refuse_changes(start, saved, settings, STRUCTURE)
    model = load_scorer(start, settings, job.device)
    refuse_own_encoder(job.output, model.encoder.name)
    model.encoder = FrozenEncoder(model.encoder)
    examples, dev = (_shortlisted(model, records) for records in (job.train, job.dev))
    curve: Curve = []
    if examples:
        model.network.prior.requires_grad_(False)

        def loss(batch: list[int]) -> Tensor:
            return examples.loss(batch, model.network(examples.table.take(examples.rows(batch))))

        count = len(examples.choices)
        score = partial(_dev_scores, model, dev) if dev else None
        task = Task(model.network, range(count), [1] * count, loss, score)
        curve = fit(task, settings, job.checkpoint, job.fingerprint(settings))
    # Only now, or training would have learnt that every case is a known seed.
    model.seeds = add_accepted(model.seeds, (r for r in job.train if r.origin not in UNREVIEWED))
    return model, curve


def _shortlisted(model: Scorer, records: list[Record]) -> Examples | None:
    choices = list(model.choices([record.text for record in records]))
    if not any(CASE in answers(records[choice.paragraph], choice.spans) for choice in choices):
        return None
    return Examples.of(records, choices, FeatureCache(model.encoder).read)


def _dev_scores(model: Scorer, dev: Examples) -> dict[str, float]:
    [score] = dev.score(model.network(dev.table), [model.settings.threshold])
    return {"dev_f1": score.f1, "dev_precision": score.precision, "dev_recall": score.recall}
