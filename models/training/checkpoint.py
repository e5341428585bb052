"""All that a killed run needs to go on, in one safetensors file."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from corpus_tools.files.atomic import write_bytes
from corpus_tools.progress import log


@dataclass
class Progress:
    """How far a run has come. Each step is seeded by its number, so no random state is kept."""

    step: int = 0
    losses: list[float] = field(default_factory=list)  # of the epoch under way
    curve: list[dict[str, float]] = field(default_factory=list)
    best: dict[str, Tensor] = field(default_factory=dict)


def learnt_state(model: nn.Module) -> dict[str, Tensor]:
    """A copy on the CPU of what training can change."""
    frozen = {name for name, weight in model.named_parameters() if not weight.requires_grad}
    return {
        name: tensor.detach().to("cpu", copy=True).contiguous()
        for name, tensor in model.state_dict().items()
        if name not in frozen
    }


@dataclass(frozen=True)
class Checkpoint:
    """A file is taken up only by a run with the same `key`."""

    path: Path
    key: str

    def save(self, model: nn.Module, optimizer: torch.optim.Optimizer, progress: Progress) -> None:
        groups = {"model": learnt_state(model), "best": progress.best}
        groups |= {str(index): state for index, state in optimizer.state_dict()["state"].items()}
        tensors = {f"{g}/{name}": t.cpu() for g, held in groups.items() for name, t in held.items()}
        counts = json.dumps([progress.step, progress.losses, progress.curve])
        with write_bytes(self.path) as stream:
            stream.write(save(tensors, {"key": self.key, "progress": counts}))

    def restore(self, model: nn.Module, optimizer: torch.optim.Optimizer) -> Progress:
        """Put the saved state into `model` and `optimizer`, if this run left one."""
        if not self.path.exists():
            return Progress()
        groups: dict[str, dict[str, Any]] = {}
        try:
            with safe_open(self.path, "pt") as file:
                metadata = file.metadata() or {}
                if metadata.get("key") != self.key:
                    log.info("the data or settings have changed, so training starts again")
                    return Progress()
                for full_name in file.keys():  # noqa: SIM118
                    group, _, name = full_name.partition("/")
                    groups.setdefault(group, {})[name] = file.get_tensor(full_name).clone()
        except SafetensorError:
            log.warning("%s is damaged, so training starts again", self.path)
            return Progress()
        model.load_state_dict(groups.pop("model"), strict=False)
        step, losses, curve = json.loads(metadata["progress"])
        progress = Progress(step, losses, curve, groups.pop("best", {}))
        moments = {int(index): state for index, state in groups.items()}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        log.info("resuming after %d epochs and %d steps", len(curve), len(losses))
        return progress
