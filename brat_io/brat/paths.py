"""From record ids to document names that are safe, and distinct, on every file system."""

import hashlib
import re
from pathlib import Path

# Lists the documents, where the records came in another order than that of their names.
ORDER_FILE = "lexfusion-order.json"

_MAX_PART_BYTES, _MAX_NAME_BYTES = 200, 800
_UNSAFE_PART = re.compile(
    r"""^$ | ^[.\s] | ^~\$ | [\x00-\x1f\x7f\\:*?"<>|]
    | ^(con|prn|aux|nul|com\d|lpt\d)(\.|$) | ^(__MACOSX|Thumbs\.db|desktop\.ini)$""",
    re.IGNORECASE | re.VERBOSE,
)
# A folder must not take the name of a document's file, and Windows trims a name's end.
_UNSAFE_FOLDER = re.compile(r"(\.(txt|ann|conf|json)|[.\s])$", re.IGNORECASE)


def counting_order(name: str) -> list[tuple[str, str]]:
    """A sort key that puts d2 before d10."""
    return [(re.sub(r"[0-9]+", lambda n: n[0].zfill(20), part), part) for part in name.split("/")]


def is_safe_folder(folder: str, root: Path) -> bool:
    """Is this relative path, '' for `root` itself, sure to stay inside `root`?"""
    if not folder:
        return True
    return (
        len(folder.encode()) <= _MAX_NAME_BYTES
        and all(_is_safe(part) and not _UNSAFE_FOLDER.search(part) for part in folder.split("/"))
        and (root / folder).resolve().is_relative_to(root.resolve())  # a link may lead out
    )


class Namer:
    """Gives each record its id as its name, with `/` for folders, wherever that is possible."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._taken: set[str] = set()
        self._repeats: dict[str, int] = {}

    def name(self, identifier: str) -> str:
        folder, slash, stem = identifier.rpartition("/")
        name = identifier
        if not (_is_safe(stem) and bool(folder) == bool(slash)) or not is_safe_folder(
            folder, self._root
        ):
            readable = re.sub(r"[^\w-]+", "_", identifier)[:40].strip("_")
            name = f"{readable or 'id'}-{hashlib.sha256(identifier.encode()).hexdigest()[:8]}"
        base = name
        while name.casefold() in self._taken:
            self._repeats[base] = self._repeats.get(base, 1) + 1
            name = f"{base}~{self._repeats[base]}"
        self._taken.add(name.casefold())
        return name


def _is_safe(part: str) -> bool:
    return len(part.encode()) <= _MAX_PART_BYTES and not _UNSAFE_PART.search(part)
