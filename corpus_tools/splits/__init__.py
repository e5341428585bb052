"""Train, dev and test: drawing them without leaks, and the folder that holds them."""

from corpus_tools.splits.draw import DEV_SHARE, TEST_SHARE, Corpus, distinct, split_corpus
from corpus_tools.splits.folder import SPLITS, corpus_manifest, load_corpus, save_corpus

__all__ = [
    "DEV_SHARE",
    "SPLITS",
    "TEST_SHARE",
    "Corpus",
    "corpus_manifest",
    "distinct",
    "load_corpus",
    "save_corpus",
    "split_corpus",
]
