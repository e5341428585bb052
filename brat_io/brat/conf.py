"""The configuration files with which brat opens a folder."""

import re
from collections import defaultdict
from collections.abc import Iterable

from brat_io.brat.lines import Line
from brat_io.brat.rendering import STORABLE_NAME
from brat_io.drawing import names
from corpus_tools.concepts import LABELS

ANNOTATION_CONF = "annotation.conf"

# The reader knows our own files by this line, and so does not carry them along.
WRITTEN_BY_US = "# Written by lexfusion.\n"

FIXED_FILES = {
    "visual.conf": f"""[labels]
{names.FUSION} | Fusion word | Fusion | F
{names.SEPARATION} | Separation word | Sep | S
{names.QUANTITY} | Quantity phrase | Quantity | Q
{names.ANTECEDENT} | Antecedent | Ante
{names.FIRST} | first | 1
{names.SECOND} | second | 2

[drawing]
SPAN_DEFAULT\tfgColor:black, bgColor:#e9ecef, borderColor:darken
ARC_DEFAULT\tcolor:black, arrowHead:triangle-5
ATTRIBUTE_DEFAULT\tglyph:*
{names.FUSION}\tbgColor:#ffc9a8
{names.SEPARATION}\tbgColor:#a5d8ff
{names.QUANTITY}\tbgColor:#b2f2bb
{names.ANTECEDENT}\tbgColor:#eebefa
{names.FIRST}\tcolor:#d9480f
{names.SECOND}\tcolor:#1c7ed6
{names.DOUBTFUL}\tglyph:?, dashArray:3-3
""",
    "kb_shortcuts.conf": f"""F\t{names.FUSION}
S\t{names.SEPARATION}
Q\t{names.QUANTITY}
A\t{names.ANTECEDENT}
1\t{names.FIRST}
2\t{names.SECOND}
R\t{names.REFERS}
""",
    "tools.conf": """[options]
Tokens\ttokenizer:whitespace
Sentences\tsplitter:newline
Validation\tvalidate:all
""",
}
CONF_FILES = (ANNOTATION_CONF, *FIXED_FILES)

_OUR_TYPES = {
    "entities": dict.fromkeys(names.SPAN_NAMES, ""),
    "relations": {
        names.FIRST: f"Arg1:{names.FUSION}, Arg2:{names.SEPARATION}",
        names.SECOND: f"Arg1:{names.FUSION}, Arg2:{names.SEPARATION}",
        names.REFERS: f"Arg1:{names.QUANTITY}, Arg2:{names.ANTECEDENT}",
    },
    "events": {},
    "attributes": {names.DOUBTFUL: f"Arg:{names.FUSION}"},
}
_OVERLAP = "Arg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>"


class Schema:
    """The types that some documents use: for each kind of line, their roles or values."""

    def __init__(self) -> None:
        self._types: dict[tuple[str, str], set[str]] = defaultdict(set)

    def add(self, lines: Iterable[Line]) -> None:
        for line in lines:
            if STORABLE_NAME.fullmatch(line.type):
                self._types[line.kind, line.type].update(_parts(line))
            if (line.kind, line.type) == ("T", names.QUANTITY):
                # Annotators can choose only the values that are declared.
                self._types["A", names.CONCEPT].update(LABELS)

    def update(self, other: "Schema") -> None:
        for key, parts in other._types.items():
            self._types[key] |= parts

    def annotation_conf(self) -> str:
        used = self._declarations()
        sections = {name: ours | used[name] | ours for name, ours in _OUR_TYPES.items()}
        sections["relations"]["<OVERLAP>"] = _OVERLAP
        return _format(sections)

    def completing(self, conf: str) -> str:
        """Another project's annotation.conf, with any types added that it does not declare."""
        declared = set(re.findall(r"^[ \t!]*([\w-]+)", conf, re.MULTILINE))
        missing = {
            section: {name: rest for name, rest in types.items() if name not in declared}
            for section, types in self._declarations().items()
        }
        if not any(missing.values()):
            return conf
        if "<OVERLAP>" not in conf:
            missing["relations"]["<OVERLAP>"] = _OVERLAP
        return f"{conf}\n{_format(missing)}"  # brat joins sections of the same name

    def _declarations(self) -> dict[str, dict[str, str]]:
        sections: dict[str, dict[str, str]] = {section: {} for section in _OUR_TYPES}
        for (kind, name), unordered in sorted(self._types.items()):
            parts = sorted(unordered)
            if kind == "T" and ("E", name) not in self._types:
                sections["entities"][name] = ""
            elif kind == "R":
                sections["relations"][name] = ", ".join(f"{role}:<ANY>" for role in parts)
            elif kind == "*":
                equivalence = "Arg1:<ANY>, Arg2:<ANY>, <REL-TYPE>:symmetric-transitive"
                sections["relations"][name] = equivalence
            elif kind == "E":
                sections["events"][name] = ", ".join(f"{role}*:<ANY>" for role in parts)
            elif kind == "A":
                about = names.QUANTITY if name == names.CONCEPT else "<ANY>"
                values = f", Value:{'|'.join(parts)}" if parts else ""
                sections["attributes"][name] = f"Arg:{about}{values}"
        return sections


def _parts(line: Line) -> list[str]:
    if line.kind == "E":
        parts = [role.rstrip("0123456789") for role in line.roles[1:]]  # Theme2 repeats Theme
    else:
        parts = [line.value or ""] if line.kind == "A" else list(line.roles)
    return [part for part in parts if re.fullmatch(r"[^\s,|:]+", part)]


def _format(sections: dict[str, dict[str, str]]) -> str:
    return "\n".join(
        f"[{section}]\n" + "".join(f"{name}\t{rest}".strip() + "\n" for name, rest in types.items())
        for section, types in sections.items()
    )
