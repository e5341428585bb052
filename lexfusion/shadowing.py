"""Our top-level packages have common names, so a user's own module can hide one."""

from importlib.util import find_spec
from pathlib import Path

_PACKAGES = ("brat_io", "corpus_tools", "models", "pseudo_data")


def refuse_shadows() -> None:
    home = Path(__file__).resolve().parents[1]
    for name in _PACKAGES:
        spec = find_spec(name)
        if spec and spec.origin and Path(spec.origin).resolve().parent != home / name:
            raise ImportError(
                f"{spec.origin} hides lexfusion's own package {name!r}; "
                "rename it, or run your script from another folder",
                name=name,
            )
