"""Where HowNet comes from: OpenHowNet's installed data, the default flat file, or a user's."""

import io
import pickle
import re
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path

from corpus_tools.downloads import default_file
from corpus_tools.errors import LexfusionError
from corpus_tools.files.atomic import write_text
from corpus_tools.files.text import StrPath, display_name, read_lines
from corpus_tools.hownet.dictionary import Entry, HowNet
from corpus_tools.hownet.notation import nesting
from corpus_tools.limits import MAX_NESTING

FLAT = "HowNet 2000, flat notation"
OPENHOWNET = "OpenHowNet, nested KDML"
_QUOTED = re.compile(r'^"(.+)"$')
_SEMEME = re.compile(r"[A-Za-z]\|\w")
_SHAPE = "write a word, its part of speech and its definition on each line, with tabs between"


def load_hownet(path: StrPath | None = None) -> HowNet:
    """A file of senses, or else OpenHowNet where its data is installed, or else the flat file."""
    if path is not None:
        return HowNet(_read_file(path), Path(path).name)
    from OpenHowNet import Download

    resources = Path(Download.OPENHOWNET_RESOURCE_PATH, "resources")
    if (resources / "HowNet_dict_complete").exists():
        return HowNet(_read_openhownet(resources), OPENHOWNET)
    return load_flat_hownet()


def load_flat_hownet() -> HowNet:
    """The default data's HowNet, whatever else is installed: the same on every machine."""
    return HowNet(_read_file(default_file("hownet")), FLAT)


def save_hownet(hownet: HowNet, path: StrPath) -> None:
    """Write a file that `load_hownet` reads back, in either notation."""
    with write_text(path) as stream:
        stream.writelines("\t".join(entry) + "\n" for entry in hownet.entries())


def _read_file(path: StrPath) -> Iterator[Entry]:
    name, found = display_name(path), False
    for number, line in read_lines(path):
        if not line.strip() or (line.startswith("#") and "|" not in line):
            continue
        cells = line.rstrip().split("\t") if "\t" in line else line.split(maxsplit=2)
        cells = [_QUOTED.sub(r"\1", cell.strip()).strip() for cell in cells]
        if len(cells) != 3 or not cells[0] or _SEMEME.search(cells[0]):
            raise LexfusionError("not a HowNet sense", path=name, line=number, cure=_SHAPE)
        if line.count("{") > MAX_NESTING and nesting(cells[2]) > MAX_NESTING:
            problem = f"the definition is nested more than {MAX_NESTING} deep"
            raise LexfusionError(problem, path=name, line=number, cure="check its braces")
        found = True
        yield Entry(*cells)
    if not found:
        raise LexfusionError("holds no HowNet senses", path=name, cure=_SHAPE)


def _read_openhownet(resources: Path) -> list[Entry]:
    from OpenHowNet import HowNetDict

    try:
        # It reports to stdout, where our results go, and with a file missing it only reports.
        with redirect_stdout(io.StringIO()):
            senses = HowNetDict().get_all_senses()
    except (AttributeError, EOFError, IndexError, KeyError, pickle.UnpicklingError):
        raise LexfusionError(
            "OpenHowNet's data is incomplete or damaged",
            path=resources,
            cure="run OpenHowNet.download() again, or remove the folder",
        ) from None
    # Its own trees drop all after the first `;`, so we parse the raw definitions.
    return [
        Entry(*(" ".join(cell.split()) for cell in (sense.zh_word, sense.zh_grammar, sense.Def)))
        for sense in sorted(senses, key=lambda sense: int(sense.No))
        if sense.zh_word.strip() and sense.Def.strip()
    ]
