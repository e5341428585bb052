"""The weights behind the paper's Figure 4: each character's attention to its senses."""

from pathlib import Path

import torch

from corpus_tools.errors import LexfusionError
from corpus_tools.report.attention import SenseWeight
from models.folder import model_path, open_model
from models.joint import annotator
from models.loading import SHIPPED_MODEL


def sense_attention(
    text: str, model: Path, *, encoder: str | None = None, device: str = "auto"
) -> list[list[SenseWeight]]:
    """For each character, the senses of the words that cover it. Their weights sum to one."""
    folder = open_model(model_path(model, SHIPPED_MODEL))
    if folder.architecture != "joint" or not folder.manifest.get("hownet"):
        raise LexfusionError(
            "this model has no sememe encoder",
            path=model,
            cure="train one with --preset joint-word-hownet",
        )
    loaded = annotator.load(folder, encoder=encoder, device=device).model
    if not 0 < len(text) <= loaded.window:
        raise LexfusionError(
            f"the text has {len(text):,} characters", cure=f"give from 1 to {loaded.window}"
        )
    assert loaded.index is not None
    with torch.no_grad():
        _, reading = loaded.network(loaded.batch([text]))
    senses: list[list[SenseWeight]] = [[] for _ in text]
    links = zip(loaded.index.links(text).tolist(), reading.sense_weights.tolist(), strict=True)
    for (position, sense, start, end), weight in links:
        sememes = loaded.index.senses[sense].sememes
        senses[position].append(SenseWeight(text[start:end], sememes, weight))
    return senses
