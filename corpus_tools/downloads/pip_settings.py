"""Where pip would look for packages, asked of pip itself."""

import ast
import os
import re
import subprocess
import sys
from dataclasses import dataclass

from corpus_tools.errors import LexfusionError

# A later section overrides an earlier one.
_SECTIONS = ("global", "download", "install", ":env:")
_DEFAULT_INDEX = re.compile(r"--index-url <url>[^(]*\(default:?\s+([^\s)]+)\)")


@dataclass(frozen=True, repr=False)
class PipSettings:
    """Any of these may hold credentials, so none is ever printed."""

    indexes: list[str]
    find_links: list[str]
    cert: str | None
    client_cert: str | None
    proxy: str | None


def read_pip_settings() -> PipSettings:
    config = _read_config()
    indexes = []
    if config.get("no-index", "").lower() not in ("1", "true", "yes", "on"):
        indexes = [config.get("index-url") or _default_index()]
        indexes += config.get("extra-index-url", "").split()
    return PipSettings(
        indexes,
        config.get("find-links", "").split(),
        config.get("cert"),
        config.get("client-cert"),
        config.get("proxy"),
    )


def _read_config() -> dict[str, str]:
    """pip's configuration files and PIP_* variables, merged."""
    listed = re.findall(r"^([\w:]+)\.([\w-]+)=(['\"].*)$", _ask_pip("config", "list"), re.M)
    return {
        key: value
        for wanted in _SECTIONS
        for section, key, quoted in listed
        if section == wanted and (value := ast.literal_eval(quoted))
    }


def _default_index() -> str:
    found = _DEFAULT_INDEX.search(_ask_pip("download", "--help"))
    if not found:
        raise LexfusionError("pip names no default package index", cure="set PIP_INDEX_URL")
    return found[1]


def _ask_pip(*arguments: str) -> str:
    # -P keeps a pip.py in the current folder from running; a wide screen keeps a URL on one line.
    plain = {"COLUMNS": "1000", "NO_COLOR": "1", "PYTHONIOENCODING": "utf-8"}
    loud = {"PIP_QUIET": "0"}
    command = [sys.executable, "-P", "-m", "pip", *arguments]
    answer = subprocess.run(
        command, capture_output=True, encoding="utf-8", env=os.environ | plain | loud, check=False
    )
    if answer.returncode:
        raise LexfusionError(
            "pip cannot say which package index to use",
            cure="run `python -m pip config list` to see why",
        )
    return answer.stdout
