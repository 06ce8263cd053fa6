"""Campbell's mixed arrays: rows with no header, each of an array's number, year, day, hhmm and values."""

import csv
import re
from collections import defaultdict
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from spanpulse.errors import InputError
from spanpulse.readers.formats.delimited import sheet_in
from spanpulse.readers.parts import Part
from spanpulse.readers.sheets.layout import HEAD_ROWS
from spanpulse.reading_options import ReadingOptions
from spanpulse.textfile import decode


def read(stream: BinaryIO, options: ReadingOptions) -> list[Part]:
    data = stream.read()
    if data.startswith(b'"TOB'):
        raise InputError("It is a Campbell binary table (TOB). Convert it to TOA5 with CardConvert.")
    text = decode(data, options.encoding)
    separator = next(mark for mark in text if mark in ",;\t")
    rows = list(csv.reader(filter(re.compile(r"\d").search, text.split("\n")), delimiter=separator))
    if options.header_row is not None or options.time_column is not None or not _are_dated(rows[:HEAD_ROWS]):
        return [sheet_in(text, options)]
    arrays = defaultdict(list)
    for number, *cells in rows:
        arrays[number.strip()].append("\t".join(cells).rstrip() + "\n")
    sheets: list[Part] = []
    for number, lines in arrays.items():
        count = max(line.count("\t") for line in lines) - 2
        prefix = f"array{number}_" if len(arrays) > 1 else ""
        header = "\t".join(["year", "day", "hhmm", *(f"{prefix}ch{index + 1}" for index in range(count))])
        text = "".join([header, "\n", *lines])
        sheets.append(sheet_in(text, replace(options, separator="\t", header_row=1)))
    return sheets


def _are_dated(rows: list[list[str]]) -> bool:
    """A digitiser's counts do not keep rising, and a month and a day stay small."""
    fields = [row[1:4] for row in rows if len(row) > 4 and all(cell.strip().isdecimal() for cell in row[:4])]
    if len(fields) < max(3, 0.9 * len(rows)):
        return False
    year, day, clock = np.array(fields, float).T
    in_order = (np.diff((year * 1000 + day) * 10_000 + clock) >= 0).mean() > 0.9
    return bool(in_order and (clock % 100 < 60).all() and (day.max() > 12 or clock.max() > 31))
