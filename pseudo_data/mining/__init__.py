"""Finds and scores seed triples in glosses and corpora."""
