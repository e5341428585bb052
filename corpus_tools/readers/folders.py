"""The files that the inputs name, in an order that is the same on every machine."""

from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from corpus_tools.errors import LexfusionError
from corpus_tools.files.handover import finish_handover
from corpus_tools.files.manifest import MANIFEST
from corpus_tools.files.text import StrPath

_CLUTTER = frozenset({"__MACOSX", "Thumbs.db", "desktop.ini", MANIFEST})


def is_clutter(member: str) -> bool:
    """Is this path, within a folder or an archive, hidden or written by the system?"""
    return any(
        part in _CLUTTER or (part.startswith((".", "~$")) and part != "..")
        for part in PurePosixPath(member).parts
    )


def list_files(inputs: Sequence[StrPath], output: Path | None = None) -> list[tuple[Path, str]]:
    """(file, its path within the folder that was named, if any), without the run's `output`.

    Listed at once, so that a mistyped last input does not surface an hour into the run.
    """
    files = []
    for path in map(Path, inputs):
        if str(path) != "-" and path.is_dir():
            found = [file for file in _walk(path, ()) if not _is_same(file, output)]
            if not found:
                raise LexfusionError("the folder holds no files", path=path, cure="check the path")
            files += [(file, file.relative_to(path).as_posix()) for file in found]
        elif str(path) != "-" and not path.exists():
            raise LexfusionError("No such file or directory", path=path, cure="check the path")
        elif _is_same(path, output):
            raise LexfusionError("is both input and output", path=path, cure="name another output")
        else:
            files.append((path, ""))
    return files


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    if folder.resolve() in above:  # a link back to a folder that is being read
        return
    finish_handover(folder)
    for path in sorted(folder.iterdir(), key=lambda path: path.name):
        if is_clutter(path.name):
            continue
        if path.is_dir():
            yield from _walk(path, (*above, folder.resolve()))
        elif path.is_file() or not path.exists():  # a broken link is reported when it is opened
            yield path


def _is_same(path: Path, output: Path | None) -> bool:
    return output is not None and path.is_file() and output.is_file() and path.samefile(output)
