"""The joint loss: equations 5 to 8 of the paper, with the choices that it leaves open."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from models.joint.examples import UNKNOWN, Example
from models.joint.network import Batch, JointNetwork
from models.joint.settings import JointSettings
from models.joint.tags import Tag


class Targets(NamedTuple):
    allowed: Tensor  # [batch, length, tags]
    shown_tags: Tensor  # [batch, length]
    linked: Tensor  # [batch, from, to]: 1 or 0
    weights: Tensor  # [batch, from, to]: 0 on padding, the diagonal and masked links


def targets(examples: Sequence[Example], settings: JointSettings, device: torch.device) -> Targets:
    length = max(len(example.text) for example in examples)
    tags, shown = np.zeros((2, len(examples), length), dtype=np.int64)
    linked, weights = np.zeros((2, len(examples), length, length), dtype=np.float32)
    for row, example in enumerate(examples):
        size = len(example.text)
        tags[row, :size], shown[row, :size] = example.tags, example.shown_tags
        weights[row, :size, :size] = 1 - np.eye(size, dtype=np.float32)
        for links, table, value in (
            (example.hard_negatives, weights, settings.hard_negative_weight),
            (example.masked_links, weights, 0),
            (example.links, weights, 1),
            (example.links, linked, 1),
        ):
            for character, word in links:
                table[row, character, word.start : word.end] = value
    allowed = (tags[..., None] == np.arange(len(Tag))) | (tags[..., None] == UNKNOWN)
    arrays = (allowed, shown, linked, weights)
    return Targets(*(torch.from_numpy(array).to(device, non_blocking=True) for array in arrays))


def joint_loss(
    network: JointNetwork, batch: Batch, gold: Targets, settings: JointSettings
) -> Tensor:
    """The mean over windows of the mention loss plus alpha times the pair loss."""
    emissions, reading = network(batch)
    tags = gold.shown_tags
    if settings.train_tags != "gold":
        share = 0.5 if settings.train_tags == "mixed" else 1.0
        guessed = torch.rand(len(tags), 1, device=tags.device) < share
        tags = torch.where(guessed, network.best_tags(emissions, batch.mask)[0], tags)
    pairs = _pair_loss(network.pair_logits(reading, tags), gold, settings.pair_loss)
    return (network.crf.loss(emissions, gold.allowed, batch.mask) + settings.alpha * pairs).mean()


def _pair_loss(logits: Tensor, gold: Targets, kind: str) -> Tensor:
    """[batch]. `mean` is equation 6, in which a few links drown among n(n - 1) pairs."""
    losses = functional.binary_cross_entropy_with_logits(logits, gold.linked, reduction="none")
    if kind == "sum":
        return (losses * gold.weights).sum((1, 2))
    if kind == "mean":
        return _mean(losses, gold.weights)
    return _mean(losses, gold.linked) + _mean(losses, gold.weights * (1 - gold.linked))


def _mean(losses: Tensor, weights: Tensor) -> Tensor:
    return (losses * weights).sum((1, 2)) / weights.sum((1, 2)).clamp(min=1)
