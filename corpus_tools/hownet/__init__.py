"""HowNet: the senses of a word, each a graph of sememes."""

from corpus_tools.hownet.dictionary import HowNet, Sense
from corpus_tools.hownet.sources import load_flat_hownet, load_hownet, save_hownet

__all__ = ["HowNet", "Sense", "load_flat_hownet", "load_hownet", "save_hownet"]
