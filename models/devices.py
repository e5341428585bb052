"""Where tensors live, and at what precision."""

import torch

from corpus_tools.errors import LexfusionError


def pick_device(name: str | torch.device = "auto") -> torch.device:
    """`auto` is CUDA where there is one, else the CPU."""
    name = str(name).lower()
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = ["cpu", *(["cuda"] if gpus else []), *gpus]
    if name not in present:
        raise LexfusionError(
            f"there is no device {name!r} here", cure=f"use --device auto, {', '.join(present)}"
        )
    return torch.device(name)


def mixed_precision(device: torch.device) -> torch.autocast:
    """bf16 on a GPU that has it. On a CPU it is seldom faster, so there this does nothing."""
    enabled = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)
