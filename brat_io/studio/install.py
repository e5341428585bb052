"""Installs the server in an environment of its own, since it pins its own SDK and much else."""

import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from corpus_tools.errors import LexfusionError
from corpus_tools.files.places import cache_folder
from corpus_tools.progress import log

SERVER_VERSION = "1.23.2"


def installed_server() -> Path:
    """The `label-studio` program, installed on first use."""
    home = cache_folder("label-studio")
    environment = home / SERVER_VERSION
    finished = environment / "installed"
    with FileLock(home / "install.lock"):
        if not finished.exists():
            log.info("installing Label Studio %s (1 GB) in %s", SERVER_VERSION, environment)
            _install(environment, home / "install.log")
            finished.touch()
    return environment / "bin" / "label-studio"


def _install(environment: Path, log_file: Path) -> None:
    python = environment / "bin" / "python"
    steps: list[list[str | Path]] = [
        [sys.executable, "-m", "venv", "--clear", environment],
        [python, "-m", "pip", "install", "--no-compile", f"label-studio=={SERVER_VERSION}"],
    ]
    with log_file.open("wb") as output:
        for step in steps:
            if subprocess.run(step, stdout=output, stderr=subprocess.STDOUT).returncode:
                raise LexfusionError(
                    "Label Studio could not be installed",
                    path=log_file,
                    cure="read this log, check the network and the disk, and start again",
                )
