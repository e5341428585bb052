"""A trainer that knows nothing of the task, and what a training run is asked to do."""

from models.training.job import TrainingJob
from models.training.settings import Schedule, override
from models.training.trainer import Curve, Task, fit

__all__ = ["Curve", "Schedule", "Task", "TrainingJob", "fit", "override"]
