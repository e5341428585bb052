"""Train, dev and test: drawing them without leaks, and the folder that holds them."""

from corpus_tools.splits.folder import SPLITS, corpus_manifest, load_corpus, save_corpus

__all__ = ["SPLITS", "corpus_manifest", "load_corpus", "save_corpus"]
