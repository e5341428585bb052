"""A split as Parquet, with the same columns whatever its records hold."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

_SPAN = pa.list_(pa.int32())
_TRIPLE = pa.struct(
    {"fusion": _SPAN, "first": _SPAN, "second": _SPAN, "doubtful": pa.bool_()}
    | {"score": pa.float64(), "source": pa.string(), "kind": pa.string(), "extra": pa.string()}
)
_ELLIPSIS = pa.struct(
    {"span": _SPAN, "concept": pa.string(), "antecedent": _SPAN, "extra": pa.string()}
)


def parquet_name(split: str) -> str:
    return f"parquet/{split}.parquet"


def parquet_schema(standoff: bool) -> pa.Schema:
    names = ("id", "doc", "sha256" if standoff else "text", "origin")
    return pa.schema(
        dict.fromkeys(names, pa.string())
        | {"triples": pa.list_(_TRIPLE), "ellipses": pa.list_(_ELLIPSIS), "extra": pa.string()}
    )


def dump_parquet(lines: Sequence[dict[str, Any]], path: Path, standoff: bool) -> None:
    schema = parquet_schema(standoff)
    rows = [_row(line, schema.names) for line in lines]
    for row in rows:
        row["triples"] = [_row({"doubtful": False} | t, _TRIPLE.names) for t in row["triples"]]
        row["ellipses"] = [_row(phrase, _ELLIPSIS.names) for phrase in row["ellipses"] or ()]
    path.parent.mkdir(exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows, schema), path, compression="zstd")


def _row(value: dict[str, Any], columns: Sequence[str]) -> dict[str, Any]:
    """A field with no column goes into `extra`, a JSON object."""
    others = dict(value)
    row = {name: others.pop(name, None) for name in columns if name != "extra"}
    if not isinstance(row.get("origin"), str | None):  # a user's own field of that name
        others["origin"], row["origin"] = row["origin"], None
    return row | {"extra": json.dumps(others, ensure_ascii=False)}
