"""How the time of `split` and `check` grows with ten times the input."""

import argparse
import time

from corpus_tools.checks import check_corpus
from corpus_tools.records import Record
from corpus_tools.splits import split_corpus
from tests.corpora import filler, paragraph

MOST_GROWTH = 15

INPUTS = {
    "varied paragraphs": lambda n: paragraph(f"p{n}", n % 97 * (n % 3), doc=f"d{n // 4}"),
    "one template": lambda n: Record(str(n), filler(0, 45) + filler(n, 5 + n % 10)),
}


def seconds(records):
    start = time.process_time()
    check_corpus(split_corpus(records, disjoint="triple").splits)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--paragraphs", type=int, default=2000)
    count = parser.parse_known_args()[0].paragraphs
    for name, make in INPUTS.items():
        small, large = (seconds([make(n) for n in range(size)]) for size in (count, 10 * count))
        print(
            f"split and check, {name}: {small:.1f} s for {count:,}, {large:.1f} s for ten times as "
            f"many: {large / small:.1f} times (target: at most {MOST_GROWTH})"
        )


if __name__ == "__main__":
    main()
