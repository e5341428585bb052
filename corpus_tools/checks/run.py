"""Every check, in the order of the report."""

from collections.abc import Sequence

from corpus_tools.checks import fitness, integrity
from corpus_tools.checks.consistency import consistency
from corpus_tools.checks.findings import Report, Splits
from corpus_tools.checks.offsets import read_leniently
from corpus_tools.files.text import StrPath
from corpus_tools.reserve import Reservation
from corpus_tools.splits.folder import corpus_settings, required_files
from corpus_tools.splits.units import DISJOINT


def check_folder(folder: StrPath, reservation: Reservation | None = None) -> tuple[Report, Splits]:
    """The report, and the corpus as it was read: without the labels that could not be."""
    faults: list[str] = []
    corpus = {split: read_leniently(file, faults) for split, file in required_files(folder).items()}
    disjoint = str(corpus_settings(folder).get("disjoint"))
    return check_corpus(corpus, reservation, disjoint, faults), corpus


def check_corpus(
    corpus: Splits,
    reservation: Reservation | None = None,
    disjoint: str | None = None,
    unreadable: Sequence[str] = (),
) -> Report:
    return Report(
        [
            integrity.offsets(corpus, unreadable),
            integrity.ids(corpus),
            integrity.documents(corpus),
            integrity.copies(corpus),
            integrity.reserved(corpus, reservation),
            *([integrity.disjoint(corpus, disjoint)] if disjoint in DISJOINT else []),
            fitness.doubtful(corpus),
            consistency(corpus),
            fitness.guessed_labels(corpus),
            fitness.augmented(corpus),
            *(each for task in fitness.tasks_of(corpus) for each in fitness.of_task(corpus, task)),
        ]
    )
