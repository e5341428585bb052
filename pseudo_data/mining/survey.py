"""One reading of the glosses and corpora, with all that it found."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from corpus_tools.progress import Tally, track
from corpus_tools.records import Record, Words
from pseudo_data.candidates.expansions import Expansions
from pseudo_data.candidates.finder import CandidateFinder
from pseudo_data.candidates.knowledge import VERDICT_COLUMNS, Knowledge
from pseudo_data.lexicon import Gloss
from pseudo_data.mining.corpus import CorpusCounts, mine_across_paragraphs, mine_paragraph
from pseudo_data.mining.evidence import Evidence, Findings
from pseudo_data.mining.glosses import mine_glosses
from pseudo_data.seeds import Seed
from pseudo_data.synonyms import load_synonyms
from pseudo_data.trees import Trees

_NO_EVIDENCE = Evidence()


@dataclass(frozen=True)
class Survey:
    reviewed: dict[Words, Seed]
    knowledge: Knowledge
    findings: Findings
    counts: CorpusCounts

    def triples(self) -> Iterator[Words]:
        yield from self.findings
        across = mine_across_paragraphs(self.counts, self.knowledge)
        yield from (words for words in across if words not in self.findings)

    def evidence(self, words: Words) -> Evidence:
        return self.findings.get(words, _NO_EVIDENCE)

    def features(self, words: Words) -> list[float]:
        """All but the triple's own verdict, which is what the ranker learns to predict."""
        return [
            *self.knowledge.features(words)[VERDICT_COLUMNS:],
            *self.evidence(words).features(),
            *self.counts.features(words),
            bool(self.counts.words),
        ]

    def without_corpus(self) -> "Survey":
        """What the glosses alone would have given."""
        findings = Findings()
        for words, evidence in self.findings.items():
            if evidence.gloss:
                findings[words] = evidence.without_corpus()
        return Survey(self.reviewed, self.knowledge, findings, CorpusCounts())


def survey(
    glosses: Sequence[Gloss],
    paragraphs: Iterable[tuple[str, Record]],
    reviewed: Sequence[Seed],
    paragraph_filter: Trees,
    tally: Tally,
) -> Survey:
    """`paragraphs` come with the name of their source."""
    finder = CandidateFinder(load_synonyms(glosses), reviewed, Expansions.load())
    findings, counts = Findings(), CorpusCounts()
    mine_glosses(track(glosses, "glosses"), finder.knowledge.synonyms, findings)
    tally["glosses read"] += len(glosses)
    for source, record in track(paragraphs, "paragraphs"):
        mine_paragraph(record, source, finder, paragraph_filter, findings)
        counts.add(record.text, source)
    return Survey({seed.words: seed for seed in reviewed}, finder.knowledge, findings, counts)
