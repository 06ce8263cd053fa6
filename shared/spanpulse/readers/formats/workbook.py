"""Spreadsheets: xlsx, xlsb, xls and ods."""

import io
import re
import zipfile
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import BinaryIO

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from spanpulse.errors import InputError
from spanpulse.notes import naming
from spanpulse.readers.parts import Part
from spanpulse.readers.sheets.cells import columns_of, make_sheet
from spanpulse.readers.sheets.layout import HEAD_ROWS, find_layout, kind_of
from spanpulse.reading_options import ReadingOptions
from spanpulse.size_limits import MAX_WORKBOOK_CELLS, check_limit


def read(stream: BinaryIO, options: ReadingOptions) -> list[Part]:
    data = stream.read()
    if data.startswith(b"PK"):
        _check_extent(data)
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets: list[Part] = []
    for sheet in book.sheets_metadata:
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible:
            content = book.get_sheet_by_name(sheet.name, load_merged_cells=False)
            rows = [[_text(cell) for cell in row] for row in content.to_python()]
            rows = [[]] * content.start[0] + rows if content.start else []  # so that rows keep their numbers
            is_notes = not any(kind_of(cell) == "number" for row in rows[:HEAD_ROWS] for cell in row)
            if rows and not (is_notes and len(book.sheet_names) > 1):
                with naming(f"Sheet {sheet.name!r}"):
                    layout = find_layout(rows[: HEAD_ROWS + (options.header_row or 0)], options.header_row)
                    cells = columns_of(rows[layout.first_row :], layout)
                    sheets.append(replace(make_sheet(cells, layout, options), source=sheet.name))
    if not sheets:
        raise InputError("None of its visible sheets holds numbers.")
    return sheets


def _check_extent(data: bytes) -> None:
    """The library fills the whole rectangle, so one stray cell in a far corner would take all memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for name in archive.namelist():
            if name.endswith(".xml") and "sheets/" in name:
                content = archive.read(name)
                letters = set(re.findall(rb"""\sr=["']([A-Za-z]+)\d""", content)) or {b"A"}
                rows = set(re.findall(rb"""\sr=["'][A-Za-z]*(\d+)""", content)) or {b"1"}
                extent = max(map(_column_number, letters)) * max(map(int, rows))
                check_limit(extent, MAX_WORKBOOK_CELLS, "cells")


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters.upper()[:9])))


def _text(cell: object) -> str:
    """A typed cell, spelt so that it can be read in only one way."""
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        return text + "0" if text[-4:-3] == "." and "e" not in text else text
    if isinstance(cell, datetime | date | time):
        return cell.isoformat()
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return str(cell)
