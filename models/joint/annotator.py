"""The joint model as an annotator of records."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from corpus_tools.records import LabelOrigin, Record
from corpus_tools.records.fields import doubt
from models.folder import ModelFolder
from models.joint.model import JointModel, Prediction
from models.joint.storage import load_model, saved_settings


@dataclass(frozen=True)
class JointAnnotator:
    model: JointModel
    name: str
    threshold: float

    def annotate(self, records: Sequence[Record]) -> list[Record]:
        predictions = self.model.predict([record.text for record in records])
        return [
            record.relabelled(
                [t for t in prediction.triples if (t.score or 0.0) >= self.threshold],
                LabelOrigin.PREDICTED,
                model=self.name,
                uncertainty=_uncertainty(prediction),
            )
            for record, prediction in zip(records, predictions, strict=True)
        ]


def load(
    folder: ModelFolder,
    *,
    encoder: str | None = None,
    device: str = "auto",
    threshold: float | None = None,
    exhaustive: bool = False,
) -> JointAnnotator:
    """This model takes no shortcuts, so `exhaustive` changes nothing."""
    settings = saved_settings(folder)
    model = load_model(folder, replace(settings, encoder=encoder or settings.encoder), device)
    return JointAnnotator(
        model, folder.name, settings.threshold if threshold is None else threshold
    )


def _uncertainty(prediction: Prediction) -> float:
    """The greater doubt: that the tags are right, or about the triple nearest to even odds."""
    doubts = [doubt(triple.score or 0.0) for triple in prediction.triples]
    return round(max([1 - prediction.tag_confidence, *doubts]), 4)
