"""The fields of `Record.extra` and `Triple.extra` that several packages read or write."""

from corpus_tools.records.record import Record

# On a record that was pushed as reserved, so that a forgotten --reserved leaks nothing.
RESERVED = "reserved"
AUGMENTED_FROM = "augmented_from"
# On a record that went to a reviewer: a flag, and the readers' votes in words.
ADJUDICATION, VOTES = "adjudication", "votes"
# On a triple whose arrows did not say which word is first, nor did its characters.
ROLES_GUESSED = "review"
# What one person's reading in Label Studio leaves on a record.
READING_FIELDS = frozenset(
    {"annotator", "annotated_at", "lead_time", "task_url", "prefilled", "prefilled_by", "blind"}
)

BLIND, ASSISTED, UNRECORDED = CONDITIONS = ("blind", "assisted", "unrecorded")


def condition_of(record: Record) -> str:
    """Did the annotator see a model's guess? Labels made from one flatter that model."""
    if record.extra.get("prefilled_by"):
        return ASSISTED
    return BLIND if record.extra.get("blind") is True else UNRECORDED


def is_augmented(record: Record) -> bool:
    return AUGMENTED_FROM in record.extra


def doubt(score: float) -> float:
    """A label's part in its record's `uncertainty`: 1 at even odds, and 0 where it is sure."""
    return 1 - abs(2 * score - 1)
