"""Writes the Excel report. Text from the CSV file is stored as text, so that it can never become a formula."""

from __future__ import annotations

import re
from pathlib import Path

from openpyxl import Workbook
from openpyxl.cell import Cell
from openpyxl.styles import Font

from errors import InputError

MAX_CELL_LENGTH = 32_767
MAX_ROWS = 1_048_576
# XML forbids these characters, so XLSX escapes them as _xHHHH_. Text that looks like an escape is escaped too.
UNWRITABLE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def set_text(cell: Cell, text: str) -> None:
    escaped = UNWRITABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
    if len(escaped) > MAX_CELL_LENGTH:
        raise InputError("TOO_LARGE", f"{text[:40]!r}… exceeds the {MAX_CELL_LENGTH} characters of an Excel cell.")
    cell.value = escaped
    cell.data_type = "s"
    cell.number_format = "@"


def write_report(path: str, titles: tuple[str, str], rows: list[tuple[str, float | None]]) -> None:
    if len(rows) >= MAX_ROWS:
        raise InputError("TOO_LARGE", f"{len(rows)} groups are more than an Excel sheet holds.")
    book = Workbook()
    sheet = book.active
    sheet.title = "Report"
    sheet.freeze_panes = "A2"
    for column, title in zip("AB", titles):
        set_text(sheet[f"{column}1"], title)
        sheet[f"{column}1"].font = Font(bold=True)
        sheet.column_dimensions[column].width = min(60, max(24, len(title) + 2))
    for number, (group, value) in enumerate(rows, start=2):
        set_text(sheet.cell(number, 1), group)
        sheet.cell(number, 2, value)
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        book.save(path)
    except OSError as error:
        raise InputError("CANNOT_WRITE", f"{path} cannot be written: {error.strerror}.") from error
