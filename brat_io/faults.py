"""What a reader does with an annotation that cannot be right."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from corpus_tools.errors import LexfusionError, ManyErrors
from corpus_tools.progress import Tally, log

T = TypeVar("T")

# Called once a fault. If it returns, the reader leaves that annotation out and goes on.
OnFault = Callable[[LexfusionError], None]

_SHOWN_CHARS = 30


def refuse(error: LexfusionError) -> None:
    raise error


def placed(on_fault: OnFault, path: str, line: int | None = None) -> OnFault:
    """`on_fault`, for code that does not know which file it is reading."""
    return lambda error: on_fault(error.at(path, line))


def screened(
    read: Callable[[OnFault], Iterable[T]], skip_invalid: bool, tally: Tally | None
) -> Iterator[T]:
    """Yield what `read` yields, then raise all its faults at once; or warn of each and count it."""
    faults: list[LexfusionError] = []

    def skip(error: LexfusionError) -> None:
        log.warning(f"skipped {error}")
        if tally is not None:
            tally["invalid annotations skipped"] += 1

    yield from read(skip if skip_invalid else faults.append)
    if len(faults) == 1:
        faults[0].cure = ", or ".join(filter(None, [faults[0].cure, "pass --skip-invalid"]))
        raise faults[0]
    if faults:
        cure = "mend them, or pass --skip-invalid"
        raise ManyErrors(f"{len(faults):,} invalid annotations", errors=faults, cure=cure)


def quoted(text: object) -> str:
    """A user's text, short enough for a message."""
    shown = str(text)
    return repr(shown if len(shown) <= _SHOWN_CHARS else shown[:_SHOWN_CHARS] + "…")
