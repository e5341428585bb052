"""The scorer's settings. `epochs` and the rest of the schedule are those of its last stage."""

from dataclasses import dataclass

from models.encoder import DEFAULT_ENCODER
from models.training import Schedule
from models.training.settings import bounded


@dataclass(frozen=True)
class ScorerSettings(Schedule):
    epochs: int = bounded(12, 1)
    batch_size: int = bounded(128, 1)  # occurrences of fusion words
    learning_rate: float = bounded(3e-3, 0, 1)
    weight_decay: float = bounded(0.1, 0, 1)
    encoder: str = DEFAULT_ENCODER
    layers: int = bounded(8, 1)
    width: int = bounded(128, 1, 4096)
    dropout: float = bounded(0.2, 0, 0.9)
    seeds: str = ""  # a seed table, in place of the shipped one
    prior_epochs: int = bounded(5, 1)
    filter_threshold: float = bounded(0.006, 0, 1)  # what a candidate needs to reach BERT
    threshold: float = bounded(0.0, 0, 1)  # 0 is the best one on held-out parts of train


PRESETS = {"scorer": ScorerSettings()}

# What the saved weights depend on.
STRUCTURE = ("layers", "width", "seeds")
