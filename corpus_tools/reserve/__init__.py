"""Test documents, set aside before anything is mined, labelled or trained."""

from corpus_tools.reserve.reservation import Reservation, draw_reservation, is_reserved, text_digest

__all__ = ["Reservation", "draw_reservation", "is_reserved", "text_digest"]
