"""The names of spans and arrows, and other projects' names for them."""

from collections.abc import Iterable, Mapping

from corpus_tools.errors import LexfusionError

FUSION, SEPARATION = "Fusion", "Separation"
QUANTITY, ANTECEDENT = "QuantityPhrase", "Antecedent"
FIRST, SECOND, REFERS = "first", "second", "refers"
LINK = "link"  # an arrow to a separation word, whose role is left to be worked out
DOUBTFUL, CONCEPT = "Doubtful", "Concept"
OTHER = "other"  # for a name that looks like one of ours and means something else

SPAN_NAMES = (FUSION, SEPARATION, QUANTITY, ANTECEDENT)
ARROW_NAMES = (FIRST, SECOND, LINK, REFERS)
_OURS = {name.casefold(): name for name in (*SPAN_NAMES, *ARROW_NAMES, DOUBTFUL, CONCEPT, OTHER)}

# From another project's name to ours.
Names = Mapping[str, str]


def our_name(name: str, names: Names | None = None) -> str:
    """Our name for a type, in whatever letter case it is written; else `OTHER`."""
    return _OURS.get((names or {}).get(name, name).casefold(), OTHER)


def parse_names(pairs: Iterable[str]) -> dict[str, str]:
    """Read `THEIRS=OURS` pairs, given one by one or with commas between them.

    >>> parse_names(["Blend=fusion,Part=Separation"])
    {'Blend': 'Fusion', 'Part': 'Separation'}
    """
    names = {}
    for pair in (pair for group in pairs for pair in group.replace("，", ",").split(",")):
        theirs, _, ours = map(str.strip, pair.partition("="))
        if not theirs or ours.casefold() not in _OURS:
            raise LexfusionError(
                f"cannot map {pair!r}",
                cure=f"write THEIRS=OURS, where OURS is one of {', '.join(_OURS.values())}",
            )
        names[theirs] = _OURS[ours.casefold()]
    return names
