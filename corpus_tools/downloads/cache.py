"""Default files, fetched once and checked on every use."""

import io
import tarfile
import zipfile
from pathlib import Path

from filelock import FileLock

from corpus_tools.downloads.index import download
from corpus_tools.downloads.sources import SOURCES, Archive
from corpus_tools.errors import LexfusionError
from corpus_tools.files.atomic import write_bytes
from corpus_tools.files.checksums import file_sha256
from corpus_tools.files.places import cache_folder
from corpus_tools.progress import log


def default_file(name: str) -> Path:
    """The raw file of a source in `SOURCES`, downloaded on first use."""
    if name not in SOURCES:
        raise LexfusionError(f"no default data named {name!r}", cure=f"use {', '.join(SOURCES)}")
    source = SOURCES[name]
    path = cache_folder("downloads") / source.filename
    if _is_intact(path, source.sha256):
        return path
    archive_path = path.with_name(source.archive.filename)
    with FileLock(f"{archive_path}.lock"):
        if not _is_intact(path, source.sha256):  # the lock's last holder may have made it
            data = _archive_bytes(source.archive, archive_path)
            for member in source.members:
                data = _read_member(data, member)
            with write_bytes(path) as stream:
                stream.write(data)
            log.info(source.notice())
    return path


def _archive_bytes(archive: Archive, path: Path) -> bytes:
    if _is_intact(path, archive.sha256):
        return path.read_bytes()
    if path.exists():
        log.warning(f"{path} does not have the pinned sha256, so it is fetched again")
    log.info(f"downloading {archive.filename} ({archive.size / 1e6:.1f} MB)")
    data = download(archive, path)
    # `write_bytes` would compress a .gz name again. A cut copy fails its hash and is replaced.
    path.write_bytes(data)
    return data


def _read_member(archive: bytes, member: str) -> bytes:
    if archive.startswith(b"PK"):
        return zipfile.ZipFile(io.BytesIO(archive)).read(member)
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        stream = tar.extractfile(member)
        assert stream is not None, f"{member} is pinned as a plain file"
        return stream.read()


def _is_intact(path: Path, sha256: str) -> bool:
    return path.is_file() and file_sha256(path) == sha256
