"""Triples that a paragraph might hold, with cheap features to rank them by."""
