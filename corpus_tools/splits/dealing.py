"""Draws a share of the cases, in whole stories."""

import hashlib
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from corpus_tools.records import Record
from corpus_tools.records.fields import is_augmented
from corpus_tools.splits.groups import Groups
from corpus_tools.splits.units import Unit, count_cases, units

Story = list[Record]  # a document, with its reprints
Draw = tuple[list[Story], list[Story]]  # (drawn, rest)

# A disjoint split that gets this much of its share with no loss is not made larger at a cost.
_NEARLY = 0.8


def lot(name: object, seed: int) -> bytes:
    """A sort key that shuffles, and that no other item's coming or going changes."""
    return hashlib.sha256(f"split {seed} {name}".encode()).digest()


def draw(stories: Sequence[Story], share: float, reach: float = 2) -> Draw:
    """`share` of the cases, and the same share of the stories that hold none."""
    with_cases = _fill([s for s in stories if _weight(s)], share, _weight, reach)
    without = _fill([s for s in stories if not _weight(s)], share, len, reach)
    return with_cases[0] + without[0], with_cases[1] + without[1]


def draw_disjoint(stories: Sequence[Story], share: float, disjoint: str, seed: int) -> Draw:
    """Like `draw`, with no unit on both sides. Paragraphs that stand in the way are on neither."""
    tied = _tied(stories, disjoint)
    groups = [[record for story in group for record in story] for group in tied]
    drawn_groups, _ = draw(groups, share, reach=1 / _NEARLY)  # a group may be far too large
    ids = {record.id for group in drawn_groups for record in group}
    drawn = [story for story in stories if story[0].id in ids]
    rest = [story for story in stories if story[0].id not in ids]
    if sum(map(_weight, drawn)) >= _NEARLY * share * sum(map(_weight, stories)):
        return drawn, rest
    return _cut(drawn, rest, share, disjoint, seed)


def _weight(story: Story) -> int:
    return count_cases(record for record in story if not is_augmented(record))


def _fill(
    stories: Sequence[Story], share: float, size: Callable[[Story], int], reach: float
) -> Draw:
    """Take each story of less than `reach` times what is missing, and leave neither side empty."""
    missing = share * sum(map(size, stories))
    drawn: list[Story] = []
    rest: list[Story] = []
    for story in stories:
        if size(story) < reach * missing and len(drawn) < len(stories) - 1:
            drawn.append(story)
            missing -= size(story)
        else:
            rest.append(story)
    if share and not drawn and len(rest) > 1:
        drawn.append(rest.pop(rest.index(min(rest, key=size))))
    return drawn, rest


def _tied(stories: Sequence[Story], disjoint: str) -> list[list[Story]]:
    """The groups of stories that share no unit with another group."""
    groups = Groups[int]()
    first_holder: dict[Unit, int] = {}
    for number, story in enumerate(stories):
        for unit in (unit for record in story for unit in units(record, disjoint)):
            groups.join(first_holder.setdefault(unit, number), number)
    members = defaultdict(list)
    for number, story in enumerate(stories):
        members[groups.leader(number)].append(story)
    return list(members.values())


def _cut(drawn: list[Story], rest: list[Story], share: float, disjoint: str, seed: int) -> Draw:
    """Common units tie most of a real corpus into one group. Draw from its loose edge."""
    held = {record.id: units(record, disjoint) for story in drawn + rest for record in story}
    counts = Counter(unit for story in rest for record in story for unit in held[record.id])

    def commonest_unit(story: Story) -> tuple[int, bytes]:
        return max((counts[u], lot(u, seed)) for record in story for u in held[record.id])

    loose = sorted((story for story in rest if _weight(story)), key=commonest_unit)
    fixed = [story for story in rest if not _weight(story)]

    def taking(count: int) -> Draw:
        return _untied((drawn + loose[:count], loose[count:] + fixed), held)

    def excess(count: int) -> float:
        ours, theirs = (sum(map(_weight, side)) for side in taking(count))
        return ours / max(ours + theirs, 1) - share

    enough = min(bisect_left(range(len(loose)), 0.0, key=excess), len(loose) - 1)
    return taking(min(max(enough - 1, 0), max(enough, 0), key=lambda count: abs(excess(count))))


def _untied(sides: Draw, held: dict[str, list[Unit]]) -> Draw:
    """Give each unit to the side with most of its cases, and drop its paragraphs on the other."""
    ours, theirs = (Counter(u for s in side for r in s for u in held[r.id]) for side in sides)

    def kept(side: list[Story], is_drawn: bool) -> list[Story]:
        stories = (
            [r for r in story if all((ours[u] >= theirs[u]) == is_drawn for u in held[r.id])]
            for story in side
        )
        return [story for story in stories if story]

    return kept(sides[0], True), kept(sides[1], False)
