"""Spreadsheets give the counts of a clean file."""

import io
import zipfile

import pytest

from askbandit.tables.read import read_counts

ROWS = [[], ["Report"], ["arm", "clicks", "views"], ["007", 40, 1019], [2, 3, 200]]
COUNTS = {"007": (40, 1019), "2": (3, 200)}


def cell(value):
    if isinstance(value, str):
        return f'<c t="inlineStr"><is><t>{value}</t></is></c>'
    return f"<c><v>{value}</v></c>"


def links(kind, targets):
    kind = f"http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}"
    each = (f'<Relationship Id="{it}" Type="{kind}" Target="{it}.xml"/>' for it in targets)
    return f"<Relationships>{''.join(each)}</Relationships>"


def workbook(**sheets):
    """The least of an .xlsx file that a reader accepts."""
    listing = "".join(f'<sheet name="{name}" r:id="worksheets/{name}"/>' for name in sheets)
    paths = [f"worksheets/{name}" for name in sheets]
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as parts:
        parts.writestr("_rels/.rels", links("officeDocument", ["xl/workbook"]))
        parts.writestr("xl/_rels/workbook.xml.rels", links("worksheet", paths))
        parts.writestr("xl/workbook.xml", f"<workbook><sheets>{listing}</sheets></workbook>")
        for path, rows in zip(paths, sheets.values(), strict=True):
            data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            parts.writestr(
                f"xl/{path}.xml", f"<worksheet><sheetData>{data}</sheetData></worksheet>"
            )
    return io.BytesIO(file.getvalue())


def test_one_sheet():
    assert read_counts(workbook(Data=ROWS)) == COUNTS
    with pytest.raises(ValueError, match="row 6, arm 'C'"):
        read_counts(workbook(Data=[*ROWS, ["C", 2, 1]]))


def test_the_first_sheet_with_a_header_is_read_and_named():
    counts = read_counts(workbook(Blank=[], About=[["Test", "Date"]], Data=ROWS, Old=ROWS[:-1]))
    assert counts == COUNTS
    assert counts.notes[0].startswith(
        "Read only sheet 'Data'; to read one of 'Blank', 'About', 'Old'"
    )
