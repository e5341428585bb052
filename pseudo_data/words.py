"""jieba's cuts, word classes and frequencies."""

import math
import re
import warnings
from functools import cache

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # jieba's source predates today's escape rules
    import jieba

HAN = "\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003134f"
HAN_RUN = re.compile(f"[{HAN}]+")
SENTENCE_MARKS = "。！？；!?;\n\r\u2028"
CLAUSE_MARKS = SENTENCE_MARKS + "，,：:"

# jieba's classes for people, organisations, places and other proper names.
NAME_CLASSES = frozenset({"nr", "nrt", "nrfg", "nt", "ns", "nz"})
# What follows a word that is part of an institution's name.
NAME_ENDING = re.compile(f"[委厅局署]|[{HAN}]?(公司|集团|大学|协会|委员会)|[部办院所司](?![{HAN}])")

_MAX_COMPOUND_CHARS = 8


def is_han(text: str) -> bool:
    return HAN_RUN.fullmatch(text) is not None


class Dictionary:
    """jieba with its own dictionary alone, whatever words the user's program has added to it."""

    def __init__(self) -> None:
        self._tokenizer = jieba.Tokenizer()
        self._classes: dict[str, str] = {}
        # jieba's layout: a word's count, and 0 for a string that only begins a word.
        self.counts: dict[str, int] = {}
        with self._tokenizer.get_dict_file() as stream:
            for line in stream.read().decode().splitlines():
                word, count, word_class = line.split(" ")
                self.counts[word] = int(count)
                self._classes[word] = word_class
                for end in range(1, len(word)):
                    self.counts.setdefault(word[:end], 0)
        self._tokenizer.FREQ, self._tokenizer.total = self.counts, sum(self.counts.values())
        self._tokenizer.initialized = True

    def __contains__(self, word: str) -> bool:
        return word in self._classes

    def cut(self, text: str) -> list[str]:
        words: list[str] = self._tokenizer.lcut(text)
        return words

    def parts(self, word: str) -> list[tuple[int, str]]:
        """(offset, word) for the two words of a compound, or for any other word itself."""
        splits = [
            (self.counts[word[:middle]] * self.counts[word[middle:]], middle)
            for middle in range(2, min(len(word), _MAX_COMPOUND_CHARS) - 1)
            if word[:middle] in self and word[middle:] in self
        ]
        if not splits:
            return [(0, word)]
        _, middle = max(splits)
        return [(0, word[:middle]), (middle, word[middle:])]

    def word_class(self, word: str) -> str:
        """The class in the PKU tag set, or "" for a word that jieba does not list."""
        return self._classes.get(word, "")

    def log_count(self, word: str) -> float:
        return math.log1p(self.counts.get(word, 0))


@cache
def dictionary() -> Dictionary:
    return Dictionary()
