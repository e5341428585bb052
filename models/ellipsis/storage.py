"""The ellipsis model to and from its folder."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from safetensors.torch import save
from torch import Tensor

from corpus_tools.errors import LexfusionError
from models.devices import pick_device
from models.ellipsis.model import EllipsisModel
from models.ellipsis.settings import EllipsisSettings
from models.ellipsis.vectors import CharacterVectors
from models.encoder import Encoder, load_encoder
from models.encoder.frozen import FrozenEncoder
from models.folder import ENCODER, WEIGHTS, ModelFolder, write_model
from models.saved import read_settings, read_weights
from models.training import Curve

ARCHITECTURE = "ellipsis"


def load_bert(settings: EllipsisSettings, source: str | Path, device: str) -> Encoder:
    encoder = load_encoder(source, layers=settings.layers, device=device)
    return encoder if settings.fine_tune else FrozenEncoder(encoder).eval()


def save_model(model: EllipsisModel, path: Path, fields: Mapping[str, Any], curve: Curve) -> None:
    reader, settings = model.reader, model.settings
    if isinstance(reader, Encoder):
        settings = replace(settings, encoder=reader.name)
        reading = {"encoder_fingerprint": Encoder.fingerprint(reader)}
    else:
        settings = replace(settings, vector_size=reader.size)
        reading = {"alphabet": reader.alphabet}
    described = {**fields, "settings": asdict(settings), "labels": model.labels, **reading}
    with write_model(path, ARCHITECTURE, described, curve) as draft:
        halved = {name: weight.cpu().half() for name, weight in _own_weights(model).items()}
        (draft / WEIGHTS).write_bytes(save(halved))
        if isinstance(reader, Encoder) and settings.fine_tune:
            reader.save(draft / ENCODER)


def load_model(folder: ModelFolder, encoder: str | None, device: str) -> EllipsisModel:
    """`encoder` says where the model's BERT is now."""
    settings, labels = _saved_settings(folder), folder.manifest.get("labels")
    if not isinstance(labels, list) or not all(isinstance(label, str) for label in labels):
        raise folder.damaged("the manifest lacks the model's labels")
    reader: Encoder | CharacterVectors
    if settings.reader == "characters":
        reader = CharacterVectors(str(folder.manifest.get("alphabet")), settings.vector_size)
    else:
        source = folder.path / ENCODER if settings.fine_tune else encoder or settings.encoder
        reader = load_bert(settings, source, device)
    model = EllipsisModel(settings, labels, reader)
    bert = reader if isinstance(reader, Encoder) else None
    model.load_state_dict(read_weights(folder, _own_weights(model), bert), strict=False)
    return model.to(pick_device(device)).eval()


def _saved_settings(folder: ModelFolder) -> EllipsisSettings:
    if folder.architecture != ARCHITECTURE:
        raise LexfusionError(
            f"holds a {folder.architecture!r} model, which does not recover ellipses",
            path=folder.path,
            cure="name a model from `lexfusion ellipsis train`",
        )
    return read_settings(folder, EllipsisSettings())


def _own_weights(model: EllipsisModel) -> dict[str, Tensor]:
    return {n: t for n, t in model.state_dict().items() if not n.startswith("reader.bert.")}
