"""Sizes past which input is refused. Each lies well above real use."""

MAX_LINE_CHARS = 16_000_000
MAX_PARAGRAPH_CHARS = 1_000_000
MAX_NESTING = 100
MAX_DOCUMENT_CHARS = 8_000_000

# A compressed file may unpack to MAX_EXPANSION times its size (news unpacks to 2 or 3 times),
# always to FREE_UNPACKED_BYTES, and never to more than MAX_UNPACKED_BYTES.
MAX_EXPANSION = 500
FREE_UNPACKED_BYTES = 100_000_000
MAX_UNPACKED_BYTES = 100_000_000_000
