"""The scorer to and from its folder, which carries its seeds, expansions and synonyms."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from safetensors.torch import save

from models.encoder import Encoder, load_encoder
from models.folder import WEIGHTS, ModelFolder, write_model
from models.saved import read_settings, read_weights
from models.scorer.model import Scorer
from models.scorer.network import Network
from models.scorer.settings import ScorerSettings
from models.training import Curve
from pseudo_data.candidates.expansions import Expansions
from pseudo_data.seeds import load_seeds, save_seeds
from pseudo_data.synonyms import read_synonyms, write_synonyms
from pseudo_data.trees import Trees

EXPANSIONS = "expansions.tsv.gz"
FILTER = "filter.onnx"
SEEDS = "seeds.tsv.gz"
SYNONYMS = "synonyms.tsv.gz"


def save_scorer(model: Scorer, path: Path, fields: Mapping[str, Any], curve: Curve) -> None:
    described = {
        **fields,
        "settings": asdict(replace(model.settings, encoder=model.encoder.name)),
        "encoder_fingerprint": Encoder.fingerprint(model.encoder),
    }
    with write_model(path, "scorer", described, curve) as draft:
        (draft / WEIGHTS).write_bytes(save(model.network.state_dict()))
        (draft / FILTER).write_bytes(model.filter.graph)
        save_seeds(model.seeds, draft / SEEDS)
        model.expansions.save(draft / EXPANSIONS)
        write_synonyms(model.synonyms, draft / SYNONYMS)


def saved_settings(folder: ModelFolder) -> ScorerSettings:
    return read_settings(folder, ScorerSettings(), [EXPANSIONS, FILTER, SEEDS, SYNONYMS])


def load_scorer(folder: ModelFolder, settings: ScorerSettings, device: str) -> Scorer:
    """With BERT in full precision. The small networks stay on the CPU."""
    encoder = load_encoder(settings.encoder, layers=settings.layers, device=device)
    network = Network(encoder.size, settings.width, settings.dropout).eval()
    network.load_state_dict(read_weights(folder, network.state_dict(), encoder))
    return Scorer(
        settings,
        read_synonyms(folder.path / SYNONYMS),
        load_seeds(folder.path / SEEDS, "utf-8"),
        Expansions.load(folder.path / EXPANSIONS),
        Trees.load(folder.path / FILTER),
        encoder,
        network,
    )
