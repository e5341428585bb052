"""How time and memory grow at ten times the size: of a corpus, a paragraph, and a repeated seed.

python -m tests.benchmarks.bench_growth NEWS
"""

import sys
import tempfile
from pathlib import Path

from corpus_tools.readers import read_records
from tests.benchmarks.measure import report, run_command


def inputs(texts):
    """For each shape of input, a function from a scale to its text."""
    return {
        "paragraphs": lambda scale: "\n".join(texts[: 100 * scale]),
        "one long paragraph": lambda scale: "".join(texts[: 100 * scale]),
        "one seed repeated": lambda scale: "下调利率降息" * 500 * scale,
    }


def main():
    texts = [record.text for record in read_records([Path(sys.argv[1])])]
    with tempfile.TemporaryDirectory() as name:
        source, labelled, page = (Path(name, file) for file in ("in.txt", "out.jsonl", "out.html"))
        commands = {
            "annotate": ("annotate", source, "-o", labelled),
            "label": ("label", source, "--all", "-o", labelled),
            "evaluate": ("evaluate", labelled, labelled, "--html", page),
            "show": ("show", labelled, "--html", page),
            "convert": ("convert", labelled, "--to", "conll", "-o", Path(name, "out.conll")),
        }
        for shape, make in inputs(texts).items():
            costs = []
            for scale in (1, 10):
                source.write_text(make(scale), encoding="utf-8")
                costs.append({key: run_command(*words) for key, words in commands.items()})
            for key in commands:
                small, large = costs[0][key], costs[1][key]
                time, memory = large.seconds / small.seconds, large.gigabytes / small.gigabytes
                figure = (
                    f"{time:.1f} times the time ({large.seconds:.0f} s), {memory:.1f} the memory"
                )
                report(f"{key}, {shape}", figure, "10 at most", max(time, memory) <= 10)


if __name__ == "__main__":
    main()
