"""The ellipsis model to and from its folder."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save
from torch import Tensor

from corpus_tools.errors import LexfusionError
from corpus_tools.progress import log
from models.devices import pick_device
from models.ellipsis.model import EllipsisModel
from models.encoder.frozen import FrozenEncoder
from models.ellipsis.settings import EllipsisSettings
from models.ellipsis.vectors import CharacterVectors
from models.encoder import Encoder, load_encoder
from models.folder import WEIGHTS, ModelFolder, write_model
from models.training import Curve, override

ARCHITECTURE = "ellipsis"
_TUNED = "encoder"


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
            reader.save(draft / _TUNED)


def load_model(folder: ModelFolder, encoder: str | None, device: str) -> EllipsisModel:
    """`encoder` says where the model's BERT is now."""
    settings, labels = _saved_settings(folder), folder.manifest.get("labels")
    if not isinstance(labels, list) or not all(isinstance(label, str) for label in labels):
        raise folder.damaged("the manifest lacks the model's labels")
    reader: Encoder | CharacterVectors
    if settings.reader == "characters":
        reader = CharacterVectors(str(folder.manifest.get("alphabet")), settings.vector_size)
    else:
        source = folder.path / _TUNED if settings.fine_tune else encoder or settings.encoder
        reader = load_bert(settings, source, device)
        if Encoder.fingerprint(reader) != folder.manifest.get("encoder_fingerprint"):
            log.warning("%s is not the BERT that %s was trained on", reader.name, folder.path)
    model = EllipsisModel(settings, labels, reader)
    weights = load_file(folder.path / WEIGHTS)
    if _shapes(weights) != _shapes(_own_weights(model)):
        raise LexfusionError(
            "the weights do not fit the manifest's settings and the encoder",
            path=folder.path,
            cure="name the BERT that it was trained on with --encoder, or restore the folder",
        )
    model.load_state_dict(weights, strict=False)
    return model.to(pick_device(device)).eval()


def _saved_settings(folder: ModelFolder) -> EllipsisSettings:
    if folder.architecture != ARCHITECTURE:
        raise LexfusionError(
            f"holds a {folder.architecture!r} model, which does not recover ellipses",
            path=folder.path,
            cure="name a model from `lexfusion ellipsis train`",
        )
    written = folder.manifest.get("settings")
    if not isinstance(written, dict) or WEIGHTS not in folder.manifest["files"]:
        raise folder.damaged("the manifest lacks the model's settings or weights")
    try:
        return override(EllipsisSettings(), written)
    except LexfusionError as error:
        raise folder.damaged(error.problem) from None


def _own_weights(model: EllipsisModel) -> dict[str, Tensor]:
    return {n: t for n, t in model.state_dict().items() if not n.startswith("reader.bert.")}


def _shapes(weights: Mapping[str, Tensor]) -> dict[str, tuple[int, ...]]:
    return {name: tuple(weight.shape) for name, weight in weights.items()}
