"""The scorer as an annotator of records."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from corpus_tools.records import LabelOrigin, Record
from corpus_tools.records.fields import doubt
from models.encoder.frozen import FrozenEncoder
from models.folder import ModelFolder
from models.scorer.model import Scorer
from models.scorer.storage import load_scorer, saved_settings

# On raw news, BERT hardly ever raises the filter's chance tenfold to reach the threshold.
_MOST_RAISED = 10


@dataclass(frozen=True)
class ScorerAnnotator:
    model: Scorer
    name: str
    threshold: float
    least_filter_chance: float

    def annotate(self, records: Sequence[Record]) -> list[Record]:
        annotated = []
        texts = [record.text for record in records]
        predictions = self.model.predict(texts, self.least_filter_chance)
        for record, triples in zip(records, predictions, strict=True):
            scores = [triple.score or 0.0 for triple in triples]
            kept = [t for t, score in zip(triples, scores, strict=True) if score >= self.threshold]
            most = round(max(map(doubt, scores), default=0.0), 3)
            annotated.append(
                record.relabelled(kept, LabelOrigin.PREDICTED, model=self.name, uncertainty=most)
            )
        return annotated


def load(
    folder: ModelFolder,
    *,
    encoder: str | None = None,
    device: str = "auto",
    threshold: float | None = None,
    exhaustive: bool = False,
) -> ScorerAnnotator:
    """`exhaustive` lets every candidate through the filter, and reads it in full precision."""
    saved = saved_settings(folder)
    least = 0.0 if exhaustive else saved.filter_threshold
    settings = replace(saved, encoder=encoder or saved.encoder, filter_threshold=least)
    model = load_scorer(folder, settings, device)
    if not exhaustive:
        model.encoder = frozen = FrozenEncoder(model.encoder)
        frozen.release_layers()
    threshold = saved.threshold if threshold is None else threshold
    least_filter_chance = 0.0 if exhaustive else threshold / _MOST_RAISED
    return ScorerAnnotator(model, folder.name, threshold, least_filter_chance)
