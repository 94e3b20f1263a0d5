"""Reads two columns of a CSV file as text, with the line that each row came from."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from columns import find_column, normalize_name
from errors import InputError

SAMPLE_ROWS = 50
TOTAL = re.compile(r"(grand |sub-?)?totals?:?", re.IGNORECASE)
Row = tuple[int, list[str]]


@dataclass
class Table:
    separator: str
    group_name: str
    value_name: str
    lines: list[int] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)


def read_text(path: str, encoding: str) -> str:
    try:
        text = Path(path).read_bytes().decode(encoding).removeprefix("\ufeff")
    except OSError as error:
        raise InputError("ENOENT", f"{path} cannot be read: {error.strerror}.") from error
    except (LookupError, UnicodeError) as error:
        fix = 'Save it as CSV in UTF-8, or set "encoding", as to windows-1252 or utf-16.'
        raise InputError("BAD_ENCODING", f"{path} is not {encoding} text ({error}). {fix}") from error
    if "\0" in text.partition("\n")[0]:
        raise InputError("BAD_ENCODING", f'{path} holds zero bytes, as UTF-16 does. Set "encoding", as to utf-16-le.')
    return text


def read_rows(text: str, separator: str, strict: bool = True) -> Iterator[Row]:
    """Yields each non-empty row with its line number."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            stripped = [cell.strip() for cell in cells]
            if any(stripped):
                yield line, stripped
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError("BAD_CSV", f"The row at line {line} cannot be read ({error}). Check its quotes.") from error


def count_filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def find_header(text: str, names: list[str]) -> tuple[str, Row]:
    """Returns the separator and header row that contain `names`, or else those of the most regular table."""
    samples = {mark: list(islice(read_rows(text[:100_000], mark, strict=False), SAMPLE_ROWS)) for mark in ",;\t|"}
    if not samples[","]:
        raise InputError("NO_ROWS", "The file is empty.")

    def regularity(separator: str) -> tuple[int, int]:
        widths = Counter(len(cells) for _, cells in samples[separator] if len(cells) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    separators = sorted(samples, key=regularity, reverse=True)
    for separator in separators:
        for line, cells in samples[separator]:
            if set(map(normalize_name, names)) <= set(map(normalize_name, cells)):
                return separator, (line, cells)
    sample = samples[separators[0]]
    fullest = max(count_filled(cells) for _, cells in sample)
    return separators[0], next(row for row in sample if count_filled(row[1]) > fullest / 2)


def read_table(text: str, group_by: str, agg_column: str, warnings: list[str]) -> Table:
    separator, (header_line, header) = find_header(text, [group_by, agg_column])
    group, value = find_column(header, group_by), find_column(header, agg_column)
    table = Table(separator, header[group], header[value])
    label = next(index for index, name in enumerate(header) if name)
    # Rows that look like a total or a note. They are dropped unless data follows them.
    possible_footer: list[Row] = []

    def is_note(cells: list[str]) -> bool:
        is_lone_label = count_filled(cells) == 1 and any(cells[: label + 1])
        return is_lone_label and value != label and (group != label or len(cells) == 1)

    def keep(line: int, cells: list[str]) -> None:
        if len(cells) <= max(group, value):
            warnings.append(f"Line {line} has only {len(cells)} of {len(header)} fields. The rest count as empty.")
            cells = cells + [""] * len(header)
        table.lines.append(line)
        table.groups.append(unicodedata.normalize("NFC", cells[group]))
        table.values.append(cells[value])

    for line, cells in read_rows(text, separator):
        if line < header_line:
            warnings.append(f"Line {line} is left out: it stands above the header.")
        elif cells == header:
            continue
        elif any(cells[len(header) :]):
            fix = f"Put quotes around any value that holds {separator!r}."
            raise InputError("BAD_CSV", f"Line {line} has {len(cells)} fields, and the header has {len(header)}. {fix}")
        elif TOTAL.fullmatch(next(filter(None, cells))) or is_note(cells):
            possible_footer.append((line, cells))
        else:
            for row in possible_footer:
                warnings.append(f"Line {row[0]} looks like a total or a note, but is counted, as data follows it.")
                keep(*row)
            possible_footer.clear()
            keep(line, cells)
    for line, _ in possible_footer:
        warnings.append(f"Line {line} is left out: it is a total or a note below the table.")
    if not table.lines:
        raise InputError("NO_ROWS", "The file has a header, and no rows below it.")
    return table
