"""The files of a folder or an archive, by their paths within it."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from corpus_tools.files.text import StrPath, open_bytes, read_whole
from corpus_tools.limits import MAX_BRAT_FILE_BYTES
from corpus_tools.readers.archives import open_streams
from corpus_tools.readers.folders import list_files

_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


class File(NamedTuple):
    """`name` is for messages."""

    name: str
    read: Callable[[], bytes]


def is_archive(path: StrPath) -> bool:
    return str(path).lower().endswith(_ARCHIVES) and Path(path).is_file()


def file_at(path: Path) -> File:
    def read() -> bytes:
        with open_bytes(path) as stream:
            return read_whole(stream, str(path), MAX_BRAT_FILE_BYTES)

    return File(str(path), read)


def files_in(path: Path, suffixes: tuple[str, ...]) -> dict[str, File]:
    """The files with these suffixes. An archive's are held in memory, as it has no fixed order."""
    if path.is_dir():
        found = {member: file_at(file) for file, member in list_files([path])}
        return {member: file for member, file in found.items() if member.lower().endswith(suffixes)}
    return {
        source.member: _held(source.name, read_whole(stream, source.name, MAX_BRAT_FILE_BYTES))
        for source, stream in open_streams(path)
        if source.member.lower().endswith(suffixes)
    }


def _held(name: str, data: bytes) -> File:
    return File(name, lambda: data)
