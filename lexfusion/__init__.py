"""Build Chinese lexical-fusion corpora with a model in the loop."""
