"""What the model is taught about one phrase, and how far a batch is from it."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from corpus_tools.records import Span
from models.ellipsis.contexts import Context
from models.ellipsis.model import EllipsisModel
from models.ellipsis.network import Logits

_SMOOTHING = 0.05
_POINTER_WEIGHT = 0.5


class Example(NamedTuple):
    """`label` is None for a phrase that is not elliptical. `antecedent` is in the paragraph."""

    context: Context
    label: int | None
    antecedent: Span | None
    is_pseudo: bool


def batch_loss(model: EllipsisModel, examples: Sequence[Example]) -> Tensor:
    contexts = [example.context for example in examples]
    pseudo = torch.tensor([example.is_pseudo for example in examples], device=model.device)
    weights = torch.where(pseudo, model.settings.pseudo_weight, 1.0)
    logits = model(contexts)
    losses = _label_losses(logits, examples, detect=model.settings.detect)
    if logits.antecedent is not None:
        losses = losses + _POINTER_WEIGHT * _pointer_losses(logits.antecedent, examples)
    # The linear model learns on its own, since it must stand alone as the gate.
    if (cues := model.cue_logits(contexts)) is not None:
        losses = losses + _label_losses(cues, examples, detect=True)
    return (weights * losses).mean()


def _label_losses(logits: Logits, examples: Sequence[Example], *, detect: bool) -> Tensor:
    """[phrases]. A deleted noun teaches the concept alone: real ellipses stand elsewhere."""
    device = logits.concepts.device
    labels = torch.tensor([-1 if e.label is None else e.label for e in examples], device=device)
    losses = functional.cross_entropy(
        logits.concepts, labels, ignore_index=-1, reduction="none", label_smoothing=_SMOOTHING
    )
    if not detect:
        return losses
    real = torch.tensor([not example.is_pseudo for example in examples], device=device)
    return losses + real * functional.binary_cross_entropy_with_logits(
        logits.elliptical, (labels >= 0).float(), reduction="none"
    )


def _pointer_losses(logits: Tensor, examples: Sequence[Example]) -> Tensor:
    """[phrases]. Any character of the antecedent is right, and where it is out of sight, all."""
    right = torch.zeros(logits.shape, dtype=torch.bool)
    for row, (context, label, antecedent, _) in zip(right, examples, strict=True):
        start, end = (place - context.offset for place in antecedent or (0, 0))
        if label is not None and antecedent is None:
            row[-1] = True
        elif label is not None and start >= 0 and end <= context.span.start:
            row[start:end] = True
        else:
            row[:] = True
    logits = logits.float()
    return logits.logsumexp(1) - logits.masked_fill(~right.to(logits.device), -1e9).logsumexp(1)
