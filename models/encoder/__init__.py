"""BERT as a reader of characters: one vector for each, whatever the text's length."""

from models.encoder.bert import DEFAULT_ENCODER, Encoder, load_encoder
from models.encoder.cache import FeatureCache
from models.encoder.characters import Characters
from models.encoder.windows import Window, windows

__all__ = [
    "DEFAULT_ENCODER",
    "Characters",
    "Encoder",
    "FeatureCache",
    "Window",
    "load_encoder",
    "windows",
]
