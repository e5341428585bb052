"""The shipped pre-annotator: a cheap filter finds candidate triples, and BERT scores them."""
