"""What speaks for a mined triple."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

from corpus_tools.records import Words


@dataclass(slots=True)
class Evidence:
    sources: dict[str, None] = field(default_factory=dict)
    gloss: str = ""
    # The share of the gloss's clause that the two words fill, and the characters between them.
    gloss_share: float = 0.0
    gloss_gap: int = 0
    # Documents with a paragraph that holds all three words, and the filter's best score there.
    documents: int = 0
    last_document: str = ""
    paragraph_score: float = 0.0

    def features(self) -> list[float]:
        return [self.gloss_share, self.gloss_gap, math.log1p(self.documents), self.paragraph_score]

    def without_corpus(self) -> "Evidence":
        return Evidence(self.sources, self.gloss, self.gloss_share, self.gloss_gap)


class Findings(defaultdict[Words, Evidence]):
    def __init__(self) -> None:
        super().__init__(Evidence)
