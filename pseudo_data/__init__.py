"""From lexicons and raw news to distantly labelled paragraphs."""
