"""Many files replace a folder's own as one change, although they are renamed one by one.

A whole draft is first renamed to a hidden `.ready` folder in its target. If a kill comes after
that, whoever next opens the target finishes the work.
"""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from corpus_tools.errors import LexfusionError

HIDDEN_PREFIX = ".lexfusion-"
# In a change: the files to move in, and an empty file for each one to remove.
NEW, _GONE = "new", "gone"


def hand_over(change: Path, target: Path, outdated: Iterable[Path]) -> None:
    """Move `change/NEW` into `target`, and remove the `outdated` files that it does not replace."""
    names = _files_in(change / NEW)
    # All that needs room on the disk comes before the first old file is touched.
    for name in {old.relative_to(target) for old in outdated}.difference(names):
        (change / _GONE / name).parent.mkdir(parents=True, exist_ok=True)
        (change / _GONE / name).touch()
    for folder in {name.parent for name in names}:
        (target / folder).mkdir(parents=True, exist_ok=True)
    for name in names:
        if (target / name).is_dir() and not (target / name).is_symlink():
            raise LexfusionError("is a folder", path=target / name, cure="move it out of the way")
    ready = target / f"{change.parent.name}.ready"
    try:
        change.replace(ready)
        _apply(ready, target)
    except (KeyboardInterrupt, SystemExit):
        _apply(ready, target)
        raise


def finish_handover(folder: Path) -> None:
    """Complete any change to the folder that a kill cut short."""
    for ready in sorted(folder.glob(f"{HIDDEN_PREFIX}*.ready")):
        # The folder may be a stranger's download, so no link may lead the change out of it.
        places = [ready / NEW, ready / _GONE]
        places += [(folder / name).parent for part in places[:2] for name in _files_in(part)]
        if all(place.resolve().is_relative_to(folder.resolve()) for place in places):
            _apply(ready, folder)


def _apply(ready: Path, target: Path) -> None:
    """Safe to repeat, and to run beside another process that does the same."""
    for name in _files_in(ready / _GONE):
        (target / name).unlink(missing_ok=True)
        (ready / _GONE / name).unlink(missing_ok=True)
    for name in _files_in(ready / NEW):
        with suppress(FileNotFoundError):
            (ready / NEW / name).replace(target / name)
    shutil.rmtree(ready, ignore_errors=True)


def _files_in(folder: Path) -> list[Path]:
    found = (Path(place, name) for place, _, names in os.walk(folder) for name in names)
    return sorted(file.relative_to(folder) for file in found)
