"""Sizes past which input is refused. Each lies well above real use."""

MAX_LINE_CHARS = 16_000_000
MAX_PARAGRAPH_CHARS = 1_000_000
MAX_NESTING = 100
