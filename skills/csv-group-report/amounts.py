"""Parses a column of numbers as people and spreadsheets write them. An ambiguous number is an error."""

from __future__ import annotations

import math
import re
import unicodedata

from errors import InputError
from table import Table

MISSING = {"", "na", "n/a", "#n/a", "null", "none", "nan", "-", "–", "—"}
UNIT = re.compile(r"[$€£¥₹₩₽%]")


def number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{2,3}})*[{thousands} '’]\d{{3}}"
    return re.compile(rf"(?=[{decimal}]?\d)({grouped}|\d*)(?:[{decimal}](\d*))?([eE][+-]?\d+)?")


NUMBERS = {".": number_pattern(".", ","), ",": number_pattern(",", ".")}


def parse_cell(cell: str) -> dict[str, float]:
    """Returns the cell's value for each decimal mark under which it is a valid number."""
    text = UNIT.sub("", unicodedata.normalize("NFKC", cell), count=1).replace("−", "-").strip()
    negative = re.fullmatch(r"-(.*)|(.*)-|\((.*)\)", text)
    digits = "".join(negative.groups("")) if negative else text.removeprefix("+")
    found = {}
    for mark, pattern in NUMBERS.items():
        if match := pattern.fullmatch(digits.strip()):
            whole, fraction, exponent = match.groups("")
            number = float(f"0{''.join(filter(str.isdigit, whole))}.{fraction}{exponent}")
            if math.isfinite(number):
                found[mark] = -number if negative else number
    return found


def read_amounts(table: Table, decimal: str | None) -> list[float]:
    """Returns one number for each row, with NaN for a missing value."""

    def describe(cell: str) -> str:
        return f"Line {table.lines[table.values.index(cell)]} has {cell[:80]!r} in {table.value_name!r}"

    cells = [cell for cell in dict.fromkeys(table.values) if cell.casefold() not in MISSING]
    units = {unit[0]: cell for cell in cells if (unit := UNIT.search(cell))}
    if len(units) > 1:
        first, second, *_ = units.values()
        raise InputError("MIXED_UNITS", f"{describe(second)}, and another line has {first[:80]!r}. Use one unit.")

    detected = decimal or next((next(iter(found)) for found in map(parse_cell, cells) if len(found) == 1), None)
    mark = detected or "."
    numbers = {}
    for cell in cells:
        found = parse_cell(cell)
        if not found:
            raise InputError("NOT_A_NUMBER", f"{describe(cell)}, which is not a number. Correct it, or empty the cell.")
        if mark not in found:
            raise InputError("NOT_A_NUMBER", f"{describe(cell)}, but the decimal mark is {mark!r}. Use one mark.")
        if not detected and table.separator != "," and found["."] != found[","]:
            raise InputError("AMBIGUOUS_NUMBER", f'{describe(cell)}, which is ambiguous. Set "decimal" to "." or ",".')
        numbers[cell] = found[mark]
    return [numbers.get(cell, math.nan) for cell in table.values]
