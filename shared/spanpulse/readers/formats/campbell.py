"""Campbell's mixed arrays: rows with no header, each of an array's number, year, day, hhmm and values."""

import re
from collections import defaultdict
from dataclasses import replace

from spanpulse.errors import InputError
from spanpulse.readers.formats.delimited import sheet_in
from spanpulse.readers.options import ReadingOptions
from spanpulse.readers.parts import Part
from spanpulse.readers.text import decode


def read(data: bytes, options: ReadingOptions) -> list[Part]:
    if data.startswith(b'"TOB'):
        raise InputError(
            "It is a Campbell binary table (TOB). Convert it to TOA5 with Campbell's CardConvert."
        )
    text = decode(data, options.encoding)
    # A station's number, year, month and day look much the same.
    may_be_months = not re.search(r"(?m)^\d+,\d+,(1[3-9]|[2-9]\d|\d{3}|\d+,(3[2-9]|[4-9]\d|\d{3,4})),", text)
    if may_be_months or options.header_row is not None or options.time_column is not None:
        return [sheet_in(text, options)]
    arrays = defaultdict(list)
    for line in filter(str.strip, text.rstrip("\0\x1a").split("\n")):
        number, _, rest = line.partition(",")
        arrays[number.strip()].append(rest + "\n")
    sheets: list[Part] = []
    for number, lines in arrays.items():
        count = max(line.count(",") for line in lines) - 2
        prefix = f"array{number}_" if len(arrays) > 1 else ""
        header = ",".join(["year", "day", "hhmm", *(f"{prefix}ch{index + 1}" for index in range(count))])
        sheets.append(
            sheet_in("".join([header, "\n", *lines]), replace(options, separator=",", header_row=1))
        )
    return sheets
