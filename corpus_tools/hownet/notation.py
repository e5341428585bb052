"""A definition to a graph, in the flat notation of HowNet 2000 or in nested KDML.

One rule reads both: the first sememe of a group is its head, and the group's other sememes and
inner groups hang from it. A flat definition is a single group, and so gives a star.
"""

import re
from itertools import accumulate

Edges = tuple[tuple[int, int], ...]

# A brace, the pointer to the root, or a name. A name that ends in `=` is a role, not a sememe.
_TOKEN = re.compile(r"""[{}~]|[^{}~,:;()\[\]<>"=#$%&*?@^+!]+=?""")


def nesting(definition: str) -> int:
    """How deep its braces go.

    >>> nesting("human|人"), nesting("{human|人:{cure|医治}};{doctor|医生}")
    (0, 2)
    """
    steps = (1 if brace == "{" else -1 for brace in re.findall("[{}]", definition))
    return max(accumulate(steps, lambda depth, step: max(depth + step, 0), initial=0))


def parse_definition(definition: str) -> tuple[tuple[str, ...], Edges]:
    """The distinct sememes, head first, and the (parent, child) edges between their positions.

    >>> parse_definition("human|人,*cure|医治")
    (('human|人', 'cure|医治'), ((0, 1),))
    >>> parse_definition("{human|人:{cure|医治:content={disease|疾病}}}")[1]
    ((0, 1), (1, 2))
    """
    nodes: dict[str, int] = {}
    edges: list[tuple[int, int]] = []
    # For each open group: its head, or until it has one, the sememe that it will hang from.
    groups = [(0, False)]
    for token in map(str.strip, _TOKEN.findall(definition.partition("RMK=")[0])):
        anchor, has_head = groups[-1]
        if token == "{":
            groups.append((anchor, False))
        elif token == "}":
            if len(groups) > 1:
                groups.pop()
        elif token == "~":
            edges.append((0, anchor))
        elif token and not token.endswith("="):
            node = nodes.setdefault(token.replace(" ", "_"), len(nodes))
            edges.append((anchor, node))
            groups[-1] = (anchor if has_head else node, True)
    return tuple(nodes), tuple(dict.fromkeys(edge for edge in edges if edge[0] != edge[1]))
