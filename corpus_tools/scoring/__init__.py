"""Predictions against gold labels, at exact positions."""

from corpus_tools.scoring.evaluation import Evaluator, Result
from corpus_tools.scoring.levels import score_triples
from corpus_tools.scoring.score import Score

__all__ = ["Evaluator", "Result", "Score", "score_triples"]
