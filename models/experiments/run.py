"""Train each variant unless it is there already, predict the test split, and score them all."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from corpus_tools.errors import LexfusionError
from corpus_tools.files.atomic import write_folder
from corpus_tools.files.manifest import json_text
from corpus_tools.progress import Tally
from corpus_tools.records import Record, dump
from corpus_tools.scoring import Evaluator, Result
from corpus_tools.splits import load_corpus
from models.experiments import paper
from models.experiments.tables import markdown
from models.folder import ModelFolder, check_output, open_model
from models.joint import annotator
from models.joint.settings import PRESETS, VARIANTS
from models.joint.training import train_unless_done, use_cache
from models.training import TrainingJob
from models.training.launch import training_data


def run_experiments(
    corpus: Path,
    output: Path,
    *,
    presets: Sequence[str] | None = None,
    config: Path | None = None,
    options: Mapping[str, Any] | None = None,
    device: str = "auto",
    reserved: Path | None = None,
) -> tuple[Result, Tally]:
    """Write `models/`, `predictions/`, `results.json` and `tables.md` in `output`."""
    names = _chosen(presets)
    check_output(output)
    tally = Tally()
    train_split, dev = training_data(corpus, reserved, tally)
    test = load_corpus(corpus, ["test"])["test"]
    if not any(record.cases for record in test):
        raise LexfusionError(
            "the test split holds no case", path=corpus, cure="split it again with --test GOLD"
        )
    evaluator = Evaluator(test, train=train_split, name=str(corpus / "test.jsonl"))
    results: Result = {"variants": {}}
    marked = {}
    for name in names:
        place = output / "models" / name
        job = TrainingJob(train_split, dev, place, name, None, config, options or {}, device)
        trained = train_unless_done(job)
        tally["variants trained" if trained else "variants already trained"] += 1
        folder = open_model(place)
        predicted = _predict(folder, test, device)
        dump(predicted, output / "predictions" / f"{name}.jsonl")
        marked[name] = evaluator.mark(predicted)
        results["variants"][name] = _described(name, folder) | evaluator.result(marked[name])
    results["contrasts"] = [
        {"question": question, "with": ours, "without": theirs}
        | evaluator.compare(marked[ours], marked[theirs])
        for question, ours, theirs in paper.CONTRASTS
        if ours in marked and theirs in marked
    ]
    with write_folder(output) as draft:
        (draft / "results.json").write_text(json_text(results), "utf-8")
        (draft / "tables.md").write_text(markdown(results), "utf-8")
    return results, tally


def _chosen(presets: Sequence[str] | None) -> list[str]:
    names = list(dict.fromkeys(name.lower() for name in presets or VARIANTS))
    for name in names:
        if name not in PRESETS:
            raise LexfusionError(f"no preset {name!r}", cure=f"choose from {', '.join(PRESETS)}")
    return names


def _predict(folder: ModelFolder, test: list[Record], device: str) -> list[Record]:
    loaded = annotator.load(folder, device=device)
    use_cache(loaded.model, (record.text for record in test))
    return loaded.annotate(test)


def _described(name: str, folder: ModelFolder) -> Result:
    kept = {
        key: folder.manifest.get(key) for key in ("settings", "hownet", "trained_on", "best_epoch")
    }
    reported: Result = {
        level: dict(zip(("precision", "recall", "f1"), figures, strict=True))
        for level, figures in zip(paper.LEVELS, paper.TABLE_3.get(name, ()), strict=False)
    }
    reported |= dict(zip(paper.TYPES, paper.TABLE_4.get(name, ()), strict=False))
    return {"model": folder.name, **kept, "paper_percent": reported}
