"""The same words, labelled in one place and not in a like one."""

import re
from collections import defaultdict
from collections.abc import Iterator

from corpus_tools.checks.findings import Finding, Splits, Status, excerpt, finding
from corpus_tools.records import Record, Span, Words

# A like place has the two words in one sentence, as close as in some labelled case. However
# close or far those are, it may leave the first of these gaps and never more than the second.
_GAPS = (4, 30)
_PHRASE_CONTEXT = 2

# For each fusion word, its triples: what a like place looks like, and where one is labelled.
_Known = dict[str, list[tuple[Words, re.Pattern[str], str]]]


def consistency(corpus: Splits) -> Finding:
    known = _known(corpus)
    unlabelled = [
        f"{split} {record.id}: {miss}"
        for split, records in corpus.items()
        for record in records
        for miss in _misses(record, known)
    ]
    return finding(
        "consistency",
        Status.WARN,
        [*unlabelled, *_disputed_phrases(corpus)],
        "places unlabelled where a like one is labelled",
        "read them: each is a missed label, or a useful hard negative",
    )


def _known(corpus: Splits) -> _Known:
    widest: dict[Words, int] = {}
    labelled_in: dict[Words, str] = {}
    for split, records in corpus.items():
        for record in records:
            for triple in record.cases:
                words = triple.words(record.text)
                widest[words] = max(widest.get(words, _GAPS[0]), min(triple.distance, _GAPS[1]))
                labelled_in.setdefault(words, f"{split} {record.id}")
    known: _Known = defaultdict(list)
    for words, gap in widest.items():
        first, second = re.escape(words.first), re.escape(words.second)
        between = f"[^。！？!?\\n]{{0,{gap}}}?"
        pair = re.compile(f"{first}{between}{second}|{second}{between}{first}")
        known[words.fusion].append((words, pair, labelled_in[words]))
    return known


def _misses(record: Record, known: _Known) -> Iterator[str]:
    """Once for each fusion word that has no triple in the paragraph, not even a doubtful one."""
    text = record.text
    judged = {triple.fusion.of(text) for triple in record.triples}
    present = {text[start : start + 2] for start in range(len(text) - 1)} if known else set()
    for fusion in sorted(word for word in present - judged if word in known):
        ends = [Span(start, start + 2) for start in (text.find(fusion), text.rfind(fusion))]
        for words, pair, place in known[fusion]:
            spans = (Span(*match.span()) for match in pair.finditer(text))
            if like := next((s for s in spans if not all(map(s.overlaps, ends))), None):
                yield f"{excerpt(text, like)} lacks {words}, as labelled in {place}"
                break


def _disputed_phrases(corpus: Splits) -> Iterator[str]:
    """A phrase with no entry was never judged, so only one that is called complete can differ."""
    elliptical: dict[str, str] = {}
    complete = []
    for split, records in corpus.items():
        for record in records:
            for phrase in record.ellipses:
                context = excerpt(record.text, phrase.span, _PHRASE_CONTEXT)
                if phrase.concept:
                    elliptical.setdefault(context, f"{split} {record.id}")
                else:
                    complete.append((context, f"{split} {record.id}"))
    for context, place in complete:
        if context in elliptical:
            yield f"{place}: {context} is not elliptical, but is in {elliptical[context]}"
