"""The paper's experiments: its seven variants, trained and scored alike."""

from models.experiments.run import run_experiments
from models.experiments.tables import result_tables

__all__ = ["result_tables", "run_experiments"]
