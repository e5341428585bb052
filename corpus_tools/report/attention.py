"""The paper's Figure 4: how much attention each character gives each of its senses."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from corpus_tools.report.pages import render

SENSES_IN_VIEW = 5
STRONGEST_PAIRS = 8


class SenseWeight(NamedTuple):
    """One sense of a word that covers a character, and the character's attention to it."""

    word: str
    sememes: tuple[str, ...]
    weight: float


class PlacedSense(NamedTuple):
    offset: int
    sense: SenseWeight


@dataclass(frozen=True)
class SharedPair:
    """Senses of two different words, at two different characters, with sememes in common."""

    left: PlacedSense
    right: PlacedSense

    @property
    def sememes(self) -> list[str]:
        return [s for s in dict.fromkeys(self.left.sense.sememes) if s in self.right.sense.sememes]

    @property
    def strength(self) -> float:
        return self.left.sense.weight * self.right.sense.weight


def attention_html(text: str, senses: Sequence[Sequence[SenseWeight]]) -> str:
    """A whole page. `senses` has an entry a character; one that is empty draws no card."""
    if len(senses) != len(text):
        raise ValueError(f"{len(senses)} lists of senses for {len(text)} characters")
    ranked = [sorted(entry, key=lambda sense: -sense.weight) for entry in senses]
    partners = _strongest_partners(text, ranked)
    pairs = _strongest_pairs(partners)
    coloured = list(dict.fromkeys(sememe for pair in pairs for sememe in pair.sememes))
    return render(
        "attention.html",
        title="Sense attention",
        text=text,
        senses=ranked,
        partners=partners,
        pairs=pairs,
        colours={sememe: number for number, sememe in enumerate(coloured[:STRONGEST_PAIRS])},
        in_view=SENSES_IN_VIEW,
    )


def _strongest_partners(
    text: str, senses: Sequence[Sequence[SenseWeight]]
) -> dict[tuple[int, SenseWeight], dict[str, PlacedSense]]:
    """For each sense and each of its sememes, the heaviest sense elsewhere that has it too.

    A word trivially shares its sememes with itself, so the word and the character must differ.
    """
    placed = [PlacedSense(offset, sense) for offset, entry in enumerate(senses) for sense in entry]
    holders: dict[str, dict[tuple[str, str], PlacedSense]] = defaultdict(dict)
    for item in sorted(placed, key=lambda item: -item.sense.weight):
        for sememe in item.sense.sememes:
            holders[sememe].setdefault((text[item.offset], item.sense.word), item)
    partners: dict[tuple[int, SenseWeight], dict[str, PlacedSense]] = {item: {} for item in placed}
    for item in placed:
        for sememe in item.sense.sememes:
            for (character, word), other in holders[sememe].items():
                if character != text[item.offset] and word != item.sense.word:
                    partners[item][sememe] = other
                    break
    return partners


def _strongest_pairs(
    partners: dict[tuple[int, SenseWeight], dict[str, PlacedSense]],
) -> list[SharedPair]:
    pairs = dict.fromkeys(
        SharedPair(*sorted([PlacedSense(*item), other]))
        for item, others in partners.items()
        for other in others.values()
    )
    by_words: dict[tuple[str, str], SharedPair] = {}
    for pair in sorted(pairs, key=lambda pair: -pair.strength):
        by_words.setdefault((pair.left.sense.word, pair.right.sense.word), pair)
    return list(by_words.values())[:STRONGEST_PAIRS]
