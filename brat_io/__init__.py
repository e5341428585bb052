"""Annotations of other tools, in and out: BRAT, CAMR, CoNLL and Label Studio."""
