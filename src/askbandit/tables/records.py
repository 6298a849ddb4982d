"""JSON Lines as a table."""

import json
from typing import IO

import polars as pl

from askbandit.model.errors import InputError
from askbandit.tables.frames import from_polars
from askbandit.tables.table import Table

_HEAD_LINES = 100_000


def from_records(file: IO[bytes]) -> Table:
    """The table in a UTF-8 file with one object a line."""
    try:
        kinds = pl.scan_ndjson(file, infer_schema_length=_HEAD_LINES).collect_schema()
    except pl.exceptions.ComputeError:
        _check_lines(file)
        raise
    return from_polars(pl.scan_ndjson(file, schema={key: _text(kinds[key]) for key in kinds}))


def _text(kind: object) -> pl.DataType:
    """Text in place of numbers and truth values, so that a later line may hold either."""
    if isinstance(kind, pl.Struct):
        return pl.Struct({field.name: _text(field.dtype) for field in kind.fields})
    return kind if isinstance(kind, pl.List) else pl.String()


def _check_lines(file: IO[bytes]) -> None:
    """Name the line at fault, which Polars does not."""
    file.seek(0)
    for place, line in enumerate(file, 1):
        try:
            json.loads(line.strip() or "{}")
        except (ValueError, RecursionError):
            raise InputError(f"line {place} is not a whole JSON object") from None
