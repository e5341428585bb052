"""The ellipsis model's settings, and the presets that make the paper's variants of it."""

from dataclasses import dataclass, replace

from corpus_tools.errors import LexfusionError
from models.encoder import DEFAULT_ENCODER
from models.training.settings import Schedule, bounded, one_of


@dataclass(frozen=True)
class EllipsisSettings(Schedule):
    """Every key of a config file. docs/ellipsis.md says what each does."""

    epochs: int = bounded(8, 1)
    batch_size: int = bounded(2048, 1)
    learning_rate: float = bounded(2e-3, 0, 1)

    reader: str = one_of("bert", "characters")
    encoder: str = DEFAULT_ENCODER
    layers: int = bounded(8, 0)  # 0 is all
    fine_tune: bool = False
    vectors: str = ""  # a word2vec text file; without one, character vectors are learnt
    vector_size: int = bounded(300, 1, 4096)

    before: int = bounded(72, 0, 400)
    after: int = bounded(16, 0, 60)
    earlier_sentences: bool = True

    size: int = bounded(128, 2, 4096)
    lstm_layers: int = bounded(2, 0, 8)
    pooling: str = one_of("cnn", "attention", "last")
    filters: int = bounded(48, 1, 4096)
    widest_filter: int = bounded(4, 2, 16)
    dropout: float = bounded(0.2, 0, 0.9)
    labels: str = one_of("guidelines", "all")

    # Beyond the paper.
    detect: bool = True
    hints: bool = True
    antecedents: bool = True
    max_pseudo: int = bounded(600, 0)
    pseudo_weight: float = bounded(0.5, 0)
    threshold: float = bounded(0.5, 0, 1)
    gate: float = bounded(0.02, 0, 1)


DEFAULT_PRESET = "full"

_PAPER = EllipsisSettings(
    detect=False, hints=False, antecedents=False, earlier_sentences=False, batch_size=1024
)
_CHARACTERS = replace(_PAPER, reader="characters")

PRESETS = {
    "char-bilstm": replace(_CHARACTERS, pooling="last"),
    "char-attention": replace(_CHARACTERS, pooling="attention"),
    "char-cnn": replace(_CHARACTERS, lstm_layers=0),
    "no-cnn": replace(_PAPER, pooling="last"),
    "no-bilstm": replace(_PAPER, lstm_layers=0),
    "no-bert": _CHARACTERS,
    "paper": _PAPER,
    DEFAULT_PRESET: EllipsisSettings(),
}


def preset_named(name: str) -> EllipsisSettings:
    if name not in PRESETS:
        raise LexfusionError(f"no preset {name!r}", cure=f"choose from {', '.join(PRESETS)}")
    return PRESETS[name]
