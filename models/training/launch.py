"""From a corpus folder and the user's choices to a trained model folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from corpus_tools.errors import LexfusionError
from corpus_tools.progress import Tally
from corpus_tools.records import Record
from corpus_tools.reserve import Reservation
from corpus_tools.splits import load_corpus
from models.architectures import DEFAULT_PRESET, training
from models.folder import check_output, model_path, open_model
from models.loading import SHIPPED_MODEL
from models.training.job import TrainingJob


def train_model(
    corpus: Path,
    output: Path,
    *,
    preset: str | None = None,
    start: Path | None = None,
    config: Path | None = None,
    options: Mapping[str, Any] | None = None,
    device: str = "auto",
    reserved: Path | None = None,
) -> Tally:
    """Train a preset, or go on from the model in `start`. Options that are None are not given."""
    check_output(output)
    saved = open_model(model_path(start, SHIPPED_MODEL)) if start else None
    preset = preset.lower() if preset else None if saved else DEFAULT_PRESET
    architecture = training(preset, saved)
    dropped = Tally()
    train, dev = training_data(corpus, reserved, dropped)
    tally = architecture.train(
        TrainingJob(train, dev, output, preset, saved, config, options or {}, device)
    )
    tally.update(dropped)
    return tally


def training_data(
    corpus: Path, reserved: Path | None, tally: Tally
) -> tuple[list[Record], list[Record]]:
    """Train and dev, without what is reserved for testing."""
    reservation = Reservation.load(reserved)
    splits = load_corpus(corpus, ("train", "dev"))
    train, dev = (list(reservation.without(splits[name], tally)) for name in ("train", "dev"))
    if not any(record.cases for record in train):
        raise LexfusionError(
            f"the training split holds no case{' that is not reserved' if reservation else ''}",
            path=corpus,
            cure="label more text, and split it again",
        )
    return train, dev
