"""Generates a SogouCA file of any size, laid out and encoded as the real one is."""

import itertools
from pathlib import Path
from typing import NamedTuple

_BREAK = "\ue40c".encode("gb18030")
_FULL_WIDTH = str.maketrans("0123456789", "０１２３４５６７８９")


class Generated(NamedTuple):
    size: int
    documents: int
    paragraphs: int
    characters: int


def write_sogou_file(path, paragraphs, size, paragraphs_a_document=7):
    """Write whole documents until the file holds `size` bytes, going round `paragraphs`.

    Each document's last paragraph ends in its number, so that none is dropped as a repeat.
    """
    texts = [text.replace("\n", "").replace("\ue40c", "") for text in paragraphs]
    supply = itertools.cycle([(len(t), t.encode("gb18030")) for t in texts if t.strip()])
    documents = characters = 0
    with Path(path).open("wb") as file:
        while file.tell() < size:
            documents += 1
            lengths, encoded = zip(*itertools.islice(supply, paragraphs_a_document), strict=True)
            mark = f"（{documents}）".translate(_FULL_WIDTH)
            head = (
                f"<doc>\n<url>http://news.example/a?n={documents}&p=1</url>\n"
                f"<docno>{documents:016x}-{0:016x}</docno>\n"
                f"<contenttitle>新闻{mark}</contenttitle>\n<content>"
            )
            tail = f"{mark}</content>\n</doc>\n"
            file.write(head.encode("gb18030") + _BREAK.join(encoded) + tail.encode("gb18030"))
            characters += sum(lengths) + len(mark)
        return Generated(file.tell(), documents, documents * paragraphs_a_document, characters)
