"""Which labelled paragraphs to write: the choices that depend on what came before."""

from collections import Counter

from corpus_tools.records import Record, Words

# Paragraphs with a hard negative teach more, so plain ones only fill a quota that lags this far.
_PLAIN_NEGATIVE_LAG = 3


class Selection:
    """Caps each seed's paragraphs, holds negatives to their share, and counts coverage."""

    def __init__(self, cap: int | None, negative_share: float | None) -> None:
        """No share lets every paragraph without a case through."""
        self._cap = cap
        self._negative_share = negative_share
        self._positives = self._negatives = 0
        self.capped = 0
        self.cases = Counter[Words]()
        self.paragraphs = Counter[Words]()
        self.written = Counter[Words]()

    def __call__(self, record: Record) -> Record | None:
        found = [triple.words(record.text) for triple in record.triples]
        if not found:
            return record if self._wants_negative(record) else None
        seeds = set(found)
        self.cases.update(found)
        self.paragraphs.update(seeds)
        # A paragraph goes or stays whole: a case left unlabelled would teach that it is none.
        if self._cap is not None and any(self.written[words] >= self._cap for words in seeds):
            self.capped += 1
            return None
        self.written.update(seeds)
        self._positives += 1
        return record

    def _wants_negative(self, record: Record) -> bool:
        if self._negative_share is None:
            return True
        due = self._positives * self._negative_share / (1 - self._negative_share)
        lag = 1 if "hard_negatives" in record.extra else _PLAIN_NEGATIVE_LAG
        wanted = self._negatives + lag <= due + 1e-9
        self._negatives += wanted
        return wanted
