"""What stands in the three columns."""

import re

OUTSIDE, NO_LINK = "O", "_"
QUANTITY, ANTECEDENT = "quantity", "antecedent"

_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U00(0[0-9a-fA-F]|10)[0-9a-fA-F]{4})")


def escape(char: str) -> str:
    """A character that a tagger would take for a separator or a comment, or not see, by its code.

    >>> escape("降"), escape(" ")
    ('降', '\\\\u0020')
    """
    hidden = char.isspace() or char == "#" or (char <= "\uffff" and not char.isprintable())
    return f"\\u{ord(char):04x}" if hidden else char


def unescape(cell: str) -> str | None:
    """The one character that a cell stands for, if it does."""
    if _ESCAPE.fullmatch(cell) and not 0xD800 <= (code := int(cell[2:], 16)) <= 0xDFFF:
        return chr(code)
    return cell if len(cell) == 1 else None
