"""A spreadsheet as a table."""

from dataclasses import replace

import fastexcel
import polars as pl

from askbandit.model.errors import InputError
from askbandit.tables import names
from askbandit.tables.frames import numbered
from askbandit.tables.header import HEAD_ROWS, below_header
from askbandit.tables.quoting import listed, quoted
from askbandit.tables.table import Table


def from_workbook(data: bytes) -> Table:
    """The table on the first sheet that has a usual header, or else on the very first."""
    try:
        book = fastexcel.read_excel(data)
    except fastexcel.FastExcelError as error:
        raise InputError(
            "this is a damaged or locked workbook, or an archive that must be unpacked first"
        ) from error
    if len(book.sheet_names) < 2:
        return below_header(numbered(_cells(book, 0).lazy()))
    name = next((it for it in book.sheet_names if _has_header(book, it)), book.sheet_names[0])
    others = listed(it for it in book.sheet_names if it != name)
    note = f"Read only sheet {quoted(name)}; to read one of {others}, save it by itself."
    table = below_header(numbered(_cells(book, name).lazy()))
    return replace(table, notes=(note, *table.notes))


def _has_header(book: fastexcel.ExcelReader, sheet: str) -> bool:
    return any(map(names.is_header, _cells(book, sheet, HEAD_ROWS).fill_null("").iter_rows()))


def _cells(book: fastexcel.ExcelReader, sheet: int | str, rows: int | None = None) -> pl.DataFrame:
    found = book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=rows, dtypes="string")
    return found.to_polars()
