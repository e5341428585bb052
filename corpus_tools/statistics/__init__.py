"""What a corpus holds: the paper's Table 2, and the kinds of its cases."""

from corpus_tools.statistics.cases import case_frame, distribution, frequent_triples
from corpus_tools.statistics.summary import corpus_statistics

__all__ = ["case_frame", "corpus_statistics", "distribution", "frequent_triples"]
