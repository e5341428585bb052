"""Quantity phrases in raw text, and pseudo ellipses made from the full ones."""
