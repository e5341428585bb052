"""One token for each character, so that offsets into the text are offsets into the tokens."""

import unicodedata
from collections.abc import Iterator, Mapping

SPECIAL_TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]")

# Common in news, absent from bert-base-chinese, and with no Unicode folding to one character.
_LOOKALIKES = dict(zip("“”„‘’`—–―‐‑−…⋯〇", "\"\"\"'''------..零", strict=True))
_SPACE = "，"  # In Chinese news a space marks a pause, as between the halves of a headline.


class Characters:
    """Looks characters up one at a time, through their plainer forms."""

    def __init__(self, vocabulary: Mapping[str, int]) -> None:
        self.vocabulary = vocabulary
        self.pad, self.unknown, self.start, self.end = (vocabulary[t] for t in SPECIAL_TOKENS)
        self._ids: dict[str, int] = {}

    def ids(self, text: str) -> list[int]:
        """As many ids as `text` has code points, without [CLS] and [SEP]."""
        for character in set(text).difference(self._ids):
            known = (self.vocabulary[f] for f in _forms(character) if f in self.vocabulary)
            self._ids[character] = next(known, self.unknown)
        return [self._ids[character] for character in text]


def _forms(character: str) -> Iterator[str]:
    """Tokens that may stand for a character, best first."""
    if character.isspace():
        yield _SPACE
    folded = unicodedata.normalize("NFKC", character)
    if folded.isascii() and folded.isalnum():
        # Full-width letters and digits are in the vocabulary, but BERT seldom saw them.
        yield folded
        yield folded.lower()
    yield character
    yield _LOOKALIKES.get(character, folded)
    yield unicodedata.normalize("NFKD", character).lower()[:1]
