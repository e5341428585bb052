"""Scores mined triples with trees that learnt from reviewed ones."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from corpus_tools.progress import Tally, track
from corpus_tools.records import Words
from pseudo_data.mining.entities import names_an_entity
from pseudo_data.mining.survey import Survey
from pseudo_data.seeds import Seed, Verdict
from pseudo_data.synonyms import Link
from pseudo_data.trees import Trees, sigmoid

_BATCH = 20_000
# Just under what `label` asks for, so that a doubtful triple waits for a verdict.
_MOST_FOR_A_DOUBT = 0.49


def rank(survey: Survey, ranker: Trees, min_score: float, tally: Tally) -> list[Seed]:
    """The triples that score `min_score` or more, best first, all unreviewed."""
    seeds = []
    for words, guess in track(_scored(survey, ranker), "candidates"):
        review = survey.reviewed.get(words)
        score = review.belief if review else round(guess, 3)
        verdict = review.verdict if review else Verdict.UNREVIEWED
        if verdict is Verdict.DOUBTFUL:
            score = min(score, _MOST_FOR_A_DOUBT)
        if score < min_score:
            tally["low-scoring triples dropped"] += 1
        elif verdict is not Verdict.ACCEPTED and names_an_entity(words):
            tally["entity names dropped"] += 1
        else:
            seeds.append(_describe(survey, words, score, verdict))
    return sorted(seeds, key=lambda seed: (-(seed.score or 0), -seed.documents, seed.words))


def _scored(survey: Survey, ranker: Trees) -> Iterator[tuple[Words, float]]:
    triples = survey.triples()
    while batch := list(islice(triples, _BATCH)):
        features = np.array([survey.features(words) for words in batch], np.float32)
        yield from zip(batch, sigmoid(ranker.logits(features)).tolist(), strict=True)


def _describe(survey: Survey, words: Words, score: float, verdict: Verdict) -> Seed:
    evidence, counts = survey.evidence(words), survey.counts
    reasons = [f"{verdict} in the shipped seeds"] if verdict else []
    if evidence.gloss:
        reasons.append("in its gloss")
    if counts.words:
        reasons.append(counts.describe(words))
    for character, word in zip(words.fusion, (words.first, words.second), strict=True):
        if link := Link(survey.knowledge.synonyms.get(word, {}).get(character, 0)):
            names = ", ".join(str(flag.name).lower() for flag in link)
            reasons.append(f"{character} means {word} ({names})")
    return Seed(
        words,
        score=score,
        documents=evidence.documents,
        sources=tuple(evidence.sources) or (counts.sources[words.fusion],),
        evidence="; ".join(reasons) or "shared characters",
        gloss=evidence.gloss,
    )
