"""Krippendorff's alpha for nominal values. Unlike kappa, it allows any pattern of overlap."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence


def nominal_alpha(units: Iterable[Sequence[Hashable]]) -> float | None:
    """A unit is the values that its readers gave. None where only one value was ever given."""
    totals: Counter[Hashable] = Counter()
    observed = 0.0
    for values, repeats in sorted(Counter(map(tuple, units)).items(), key=repr):
        if len(values) < 2:
            continue
        counts = Counter(values)
        observed += repeats * _unlike_pairs(counts) / (len(values) - 1)
        totals.update({value: count * repeats for value, count in counts.items()})
    if len(totals) < 2:
        return None
    return 1 - observed * (totals.total() - 1) / _unlike_pairs(totals)


def _unlike_pairs(counts: Counter[Hashable]) -> int:
    return counts.total() ** 2 - sum(count**2 for count in counts.values())
