"""What `check` and `export` share."""

FAILED = 1
EXAMPLES = 3
