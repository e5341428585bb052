"""The training loop: seeded, in length buckets, with early stopping, and resumable."""

import math
import random
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn

from corpus_tools.errors import LexfusionError
from corpus_tools.progress import log, track
from models.batching import shuffled_batches
from models.devices import mixed_precision
from models.encoder import Encoder
from models.training.checkpoint import Checkpoint, Progress, learnt_state
from models.training.settings import Schedule

Example = TypeVar("Example")

# A row an epoch: `epoch`, `loss`, and the dev scorer's figures.
Curve = list[dict[str, float]]

CHECKPOINT_SECONDS = 300.0


@dataclass(frozen=True)
class Task(Generic[Example]):
    """`loss` gives a batch's mean loss. `score` gives dev figures; the first picks the best epoch.

    `model` is on its device already. Seed torch before building it.
    """

    model: nn.Module
    examples: Sequence[Example]
    lengths: Sequence[int]
    loss: Callable[[list[Example]], Tensor]
    score: Callable[[], Mapping[str, float]] | None = None


def fit(
    task: Task[Example],
    schedule: Schedule,
    checkpoint: Path | None = None,
    key: str = "",
    *,
    quiet: bool = False,
) -> Curve:
    """Train, and leave the model in eval mode with its best epoch's weights (no dev: the last).

    A killed run with the same `key` goes on from `checkpoint`, and ends with the same weights.
    The file is removed when training is over. `quiet` leaves out the bars and each epoch's line.
    """
    run = _Run(task, schedule, Checkpoint(checkpoint, key) if checkpoint else None, quiet)
    curve = run.progress.curve
    while len(curve) < schedule.epochs and not _is_stale(curve, schedule.patience):
        run.train_epoch()
        run.close_epoch()
    task.model.load_state_dict(run.progress.best, strict=False)
    task.model.eval()
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
    return curve


def best_epoch(curve: Curve) -> dict[str, float]:
    """The row with the best dev score. Of equals, the last, which has learnt the most."""
    return max(reversed(curve), key=_dev_score)


def _dev_score(row: dict[str, float]) -> float:
    return next((value for name, value in row.items() if name not in ("epoch", "loss")), 0.0)


def _is_stale(curve: Curve, patience: int) -> bool:
    return bool(curve) and len(curve) - best_epoch(curve)["epoch"] >= patience


class _Run(Generic[Example]):
    def __init__(
        self, task: Task[Example], schedule: Schedule, store: Checkpoint | None, quiet: bool
    ) -> None:
        self.task, self.schedule, self.store, self.quiet = task, schedule, store, quiet
        self.weights = [weight for weight in task.model.parameters() if weight.requires_grad]
        self.optimizer = _optimizer(task.model, schedule)
        self.progress = store.restore(task.model, self.optimizer) if store else Progress()
        self.saved_at = time.monotonic()

    def train_epoch(self) -> None:
        progress, schedule = self.progress, self.schedule
        epoch = len(progress.curve)
        rng = random.Random(f"{schedule.seed} {epoch}")
        batches = shuffled_batches(self.task.lengths, schedule.batch_size, rng)
        self.task.model.train()
        losses: list[Tensor] = []  # read back only when saving, so that a GPU never waits
        left = range(len(progress.losses), len(batches))
        for index in left if self.quiet else track(left, f"epoch {epoch + 1}"):
            self._set_rate((epoch + (index + 0.5) / len(batches)) / schedule.epochs)
            losses.append(self._step([self.task.examples[i] for i in batches[index]]))
            if self.store and time.monotonic() - self.saved_at > CHECKPOINT_SECONDS:
                self._collect(losses)
                self._save()
        self._collect(losses)

    def close_epoch(self) -> None:
        progress = self.progress
        self.task.model.eval()
        with torch.no_grad():
            figures = {"loss": sum(progress.losses) / len(progress.losses)}
            figures |= self.task.score() if self.task.score else {}
        progress.curve.append({"epoch": len(progress.curve) + 1} | figures)
        progress.losses = []
        if best_epoch(progress.curve) is progress.curve[-1]:
            progress.best = learnt_state(self.task.model)
        if not self.quiet:
            report = ", ".join(f"{name} {value:.4f}" for name, value in figures.items())
            log.info("epoch %d: %s", len(progress.curve), report)
        self._save()

    def _step(self, batch: list[Example]) -> Tensor:
        self.progress.step += 1
        seed = random.Random(f"{self.schedule.seed} step {self.progress.step}").getrandbits(63)
        torch.manual_seed(seed)
        with mixed_precision(self.weights[0].device):
            loss = self.task.loss(batch)
        self.optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.weights, self.schedule.clip)
        self.optimizer.step()
        return loss.detach()

    def _set_rate(self, done: float) -> None:
        """Rise over the warm-up, then fall in a line to nothing."""
        warmup = self.schedule.warmup
        share = done / warmup if done < warmup else (1 - done) / (1 - warmup)
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * share

    def _collect(self, losses: list[Tensor]) -> None:
        self.progress.losses += torch.stack(losses).tolist() if losses else []
        losses.clear()
        if not all(map(math.isfinite, self.progress.losses)):
            raise LexfusionError("training diverged", cure="lower learning_rate with --config")

    def _save(self) -> None:
        if self.store:
            self.store.save(self.task.model, self.optimizer, self.progress)
        self.saved_at = time.monotonic()


def _optimizer(model: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    """AdamW, with a lower rate for BERT's own weights, and no decay of biases and norms."""
    encoders = [module for module in model.modules() if isinstance(module, Encoder)]
    pretrained = {weight for encoder in encoders for weight in encoder.parameters()}
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for weight in model.parameters():
        if weight.requires_grad:
            rate = (
                schedule.encoder_learning_rate if weight in pretrained else schedule.learning_rate
            )
            decay = schedule.weight_decay if weight.ndim > 1 else 0.0
            groups.setdefault((rate, decay), []).append(weight)
    return torch.optim.AdamW(
        [
            {"params": weights, "peak": rate, "weight_decay": decay}
            for (rate, decay), weights in groups.items()
        ],
        fused=True,
    )
