"""Groups a CSV file's rows and writes an Excel report. Takes JSON as its first argument, and prints a JSON result."""

from __future__ import annotations

import json
import math
import os
import sys
from dataclasses import dataclass

# NumPy would start a thread for each of the host's cores, and threads count against a sandbox's process limit.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pandas

from amounts import read_amounts
from columns import normalize_name
from errors import InputError
from table import Table, read_table, read_text
from workbook import write_report

FUNCTIONS = ("sum", "mean", "count", "max", "min")
MAX_GROUPS_SHOWN = 100
MAX_WARNINGS = 20


@dataclass
class Request:
    file_path: str
    group_by: str
    agg_column: str
    agg_func: str = "sum"
    output_path: str = "report.xlsx"
    decimal: str | None = None
    encoding: str = "utf-8"


def read_request(arguments: list[str]) -> Request:
    try:
        request = Request(**json.loads(arguments[0]))
    except (IndexError, TypeError, ValueError) as error:
        usage = "The first argument must be a JSON object with file_path, group_by and agg_column"
        raise InputError("BAD_INPUT", f"{usage} ({error}).") from error
    if request.agg_func not in FUNCTIONS:
        raise InputError("BAD_INPUT", f"agg_func must be one of {', '.join(FUNCTIONS)}.")
    if not request.output_path.lower().endswith(".xlsx"):
        raise InputError("BAD_INPUT", "output_path must end in .xlsx.")
    return request


def round_for_excel(number: float) -> float | None:
    """Rounds to the 15 digits that Excel keeps, which also hides floating-point noise."""
    if math.isinf(number):
        raise InputError("TOO_LARGE", "A group's result is too large to be a number.")
    if math.isnan(number):
        return None
    return int(number) if number.is_integer() else float(f"{number:.15g}")


def aggregate(table: Table, request: Request, warnings: list[str]) -> list[tuple[str, float | None]]:
    if request.agg_func == "count":
        values = [1.0 if cell else math.nan for cell in table.values]
    else:
        values = read_amounts(table, request.decimal)
    if missing := [line for line, value in zip(table.lines, values) if math.isnan(value)]:
        warnings.append(f"Rows with no {table.value_name!r} are skipped: {len(missing)}, first at line {missing[0]}.")
    grouped = pandas.Series(values).groupby(pandas.Series(table.groups, dtype=object))
    # A group with no number has no sum, rather than a sum of zero.
    result = grouped.sum(min_count=1) if request.agg_func == "sum" else grouped.agg(request.agg_func)
    return [(group, round_for_excel(float(value))) for group, value in result.items()]


def make_report(request: Request) -> dict[str, object]:
    warnings: list[str] = []
    table = read_table(read_text(request.file_path, request.encoding), request.group_by, request.agg_column, warnings)
    rows = aggregate(table, request, warnings)
    spellings: dict[str, str] = {}
    for group, _ in rows:
        if (first := spellings.setdefault(normalize_name(group) or group, group)) != group:
            warnings.append(f"{first[:80]!r} and {group[:80]!r} are separate groups.")
    write_report(request.output_path, (table.group_name, f"{request.agg_func} of {table.value_name}"), rows)
    if len(warnings) > MAX_WARNINGS:
        warnings[MAX_WARNINGS:] = [f"There are {len(warnings) - MAX_WARNINGS} more warnings."]
    return {
        "output_path": request.output_path,
        "group_by": table.group_name,
        "agg_column": table.value_name,
        "agg_func": request.agg_func,
        "rows": len(table.lines),
        "group_count": len(rows),
        "groups": [{"group": group, "value": value} for group, value in rows[:MAX_GROUPS_SHOWN]],
        "warnings": warnings,
    }


def main() -> int:
    try:
        print(json.dumps({"status": "success", "data": make_report(read_request(sys.argv[1:]))}))
        return 0
    except InputError as error:
        print(json.dumps({"status": "error", "error": {"code": error.code, "message": str(error)}}))
        # EX_DATAERR tells the sandbox that the input is at fault, not the skill.
        return 65


if __name__ == "__main__":
    sys.exit(main())
