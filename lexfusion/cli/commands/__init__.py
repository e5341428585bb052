"""One thin module a command, each with a `register(app)`.

All are imported for `--help`, so each imports pandas, jieba and torch inside its function.
"""
