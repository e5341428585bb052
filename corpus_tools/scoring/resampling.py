"""Intervals and a paired test. Documents are the unit, since one story repeats its triples.

Counts come as arrays of [documents, measures, 3], the last axis being hits, predicted and gold.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

CONFIDENCE = 0.95
RESAMPLES = 2000
_CELLS_AT_ONCE = 1 << 21
_TIE = 1e-12


def f1(totals: Array) -> Array:
    """[..., 3] to [...]. NaN where there is neither a gold nor a predicted unit."""
    with np.errstate(invalid="ignore"):
        return 2 * totals[..., 0] / (totals[..., 1] + totals[..., 2])


@dataclass(frozen=True)
class Resampler:
    seed: int = 0
    resamples: int = RESAMPLES

    def intervals(self, counts: Array) -> list[list[float] | None]:
        """The percentile interval of each measure's F."""
        return [_interval(samples) for samples in self._bootstrap_f1(counts).T]

    def difference_interval(self, counts: Array) -> list[float] | None:
        """The interval of F of measure 0 less F of measure 1, both on the same resamples."""
        samples = self._bootstrap_f1(counts)
        return _interval(_difference(samples[~np.isnan(samples).all(axis=1)]))

    def p_value(self, counts: Array) -> float:
        """Two-sided: how often swapping measures 0 and 1, by document, gives as large a gap."""
        totals = counts.sum(axis=0)
        observed = abs(_difference(f1(totals)))
        change = counts[:, 1] - counts[:, 0]
        change = change[change.any(axis=1)]
        random = np.random.default_rng(abs(self.seed))
        as_large = 0
        for size in self._batches(len(change)):
            moved = random.integers(2, size=(size, len(change))) @ change  # [size, 3]
            swapped = np.stack([totals[0] + moved, totals[1] - moved], axis=1)
            as_large += int((abs(_difference(f1(swapped))) >= observed - _TIE).sum())
        return (as_large + 1) / (self.resamples + 1)

    def _bootstrap_f1(self, counts: Array) -> Array:
        """[resamples, measures]; no rows where there is nothing to resample."""
        documents, measures, _ = counts.shape
        if documents < 2 or not self.resamples:
            return np.empty((0, measures))
        # Most documents of raw news count for nothing, and can be drawn as one lump.
        rows = counts[counts.any(axis=(1, 2))]
        chances = [1 / documents] * len(rows) + [1 - len(rows) / documents]
        random = np.random.default_rng(abs(self.seed))
        draws = (random.multinomial(documents, chances, n) for n in self._batches(len(rows)))
        return np.concatenate([f1(np.tensordot(times[:, :-1], rows, 1)) for times in draws])

    def _batches(self, width: int) -> Iterator[int]:
        step = max(1, _CELLS_AT_ONCE // (width + 1))
        for start in range(0, self.resamples, step):
            yield min(step, self.resamples - start)


def _difference(scores: Array) -> Array:
    known = np.nan_to_num(scores)
    return known[..., 0] - known[..., 1]


def _interval(samples: Array) -> list[float] | None:
    defined = samples[~np.isnan(samples)]
    if not len(defined):
        return None
    tail = (1 - CONFIDENCE) / 2
    return [round(float(bound), 6) for bound in np.quantile(defined, [tail, 1 - tail])]
