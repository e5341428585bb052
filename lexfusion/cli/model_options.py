"""Options of the commands that train or run a model."""

from pathlib import Path
from typing import Annotated

import typer

Corpus = Annotated[
    Path, typer.Argument(metavar="DIR", help="A folder with train.jsonl and dev.jsonl.")
]
ModelName = Annotated[
    Path | None, typer.Option(help="A folder from `train`, or `shipped` (the default).")
]
EncoderName = Annotated[
    str | None,
    typer.Option(
        envvar="LEXFUSION_ENCODER", metavar="NAME", help="BERT's name on the hub, or its folder."
    ),
]
Device = Annotated[str, typer.Option(help="cpu, cuda or cuda:N; auto takes CUDA if there is one.")]
Epochs = Annotated[int | None, typer.Option(min=1, help="The most passes over the data.")]
Config = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Settings in TOML, which override the preset's.")
]
FineTune = Annotated[
    bool | None,
    typer.Option(
        "--fine-tune/--frozen",
        help="Train BERT too, as the paper does, or read its cached features (the default).",
        show_default=False,
    ),
]
TrainingSeed = Annotated[
    int | None, typer.Option("--seed", help="The same seed gives the same model. The default is 0.")
]
